//! Signs requests in. A connection has one token, which is renewed once for all its workers.

use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use headrace_engine::{Error, Result, Secret};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use url::form_urlencoded::byte_serialize;

use super::page::refuse_html;
use crate::client::{Client, Failure, Request, Response, parse_url};

/// Workers compete for a token that is good for only a few requests.
const MOST_RENEWALS: usize = 30;

/// How to sign in.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Auth {
    /// The scheme, which decides the other keys.
    #[serde(rename = "type")]
    kind: AuthKind,
    /// For `bearer`.
    token: Option<Secret>,
    /// For `basic`.
    username: Option<Secret>,
    /// For `basic`.
    password: Option<Secret>,
    /// For OAuth: where tokens come from.
    token_url: Option<String>,
    /// For OAuth.
    client_id: Option<Secret>,
    /// For OAuth.
    client_secret: Option<Secret>,
    /// For OAuth: what the token should allow.
    scope: Option<String>,
    /// For OAuth: where the id and secret go. By default the body is tried, then Basic.
    client_auth: Option<ClientAuth>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum AuthKind {
    /// A fixed token.
    Bearer,
    /// A user and a password.
    Basic,
    /// OAuth2 client credentials.
    OauthClientCredentials,
    /// The same.
    Oauth2ClientCredentials,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ClientAuth {
    /// As fields of the form.
    Body,
    /// In the `Authorization` header.
    Basic,
}

/// What the sources of one connection share.
#[derive(Default)]
pub(super) struct TokenCache(Mutex<Tokens>);

#[derive(Default)]
struct Tokens {
    current: Option<(Secret, Instant)>,
    /// Counts renewals, since a server may hand out the same token again.
    generation: u64,
    has_worked: bool,
    way: Option<ClientAuth>,
}

fn exposed(secret: &Option<Secret>) -> &str {
    secret.as_ref().map_or("", Secret::expose)
}

fn basic(user: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
}

impl Auth {
    fn is_oauth(&self) -> bool {
        !matches!(self.kind, AuthKind::Bearer | AuthKind::Basic)
    }

    pub(super) fn check(&self) -> Result<()> {
        let (bearer, basic, oauth) =
            (self.kind == AuthKind::Bearer, self.kind == AuthKind::Basic, self.is_oauth());
        // Each key, whether it is there, whether it applies and whether it is then needed.
        let keys = [
            ("token", self.token.is_some(), bearer, true),
            ("username", self.username.is_some(), basic, true),
            ("password", self.password.is_some(), basic, false),
            ("token_url", self.token_url.is_some(), oauth, true),
            ("client_id", self.client_id.is_some(), oauth, true),
            ("client_secret", self.client_secret.is_some(), oauth, true),
            ("scope", self.scope.is_some(), oauth, false),
            ("client_auth", self.client_auth.is_some(), oauth, false),
        ];
        for (key, is_set, applies, is_needed) in keys {
            if is_set && !applies {
                return Err(
                    Error::config(format_args!("`{key}` does not go with this `type`")).about(key)
                );
            }
            if !is_set && applies && is_needed {
                return Err(Error::config(format_args!("`auth` needs `{key}`")).about("auth"));
            }
        }
        let url = self.token_url.as_deref().map(parse_url).transpose();
        url.map(drop).map_err(|error| error.about("token_url"))
    }

    /// Tells apart the sign-ins of one connection's sources.
    pub(super) fn identity(&self) -> String {
        let (id, secret) = (exposed(&self.client_id), exposed(&self.client_secret));
        format!("{:?} {id:?} {secret:?} {:?}", self.token_url, self.scope)
    }

    /// One try at `request`, not counting those that only a new token can help.
    pub(super) fn send(
        &self,
        request: &Request,
        (client, cache): (&Client, &Arc<TokenCache>),
        send: impl Fn(&Request) -> Result<Response, Failure>,
    ) -> Result<Response, Failure> {
        let signed = |value: &str| send(&request.clone().header("Authorization", value)?);
        match self.kind {
            AuthKind::Bearer => return signed(&format!("Bearer {}", exposed(&self.token))),
            AuthKind::Basic => {
                return signed(&basic(exposed(&self.username), exposed(&self.password)));
            }
            _ => {}
        }
        let (mut refused, mut renewals) = (None, 0);
        loop {
            let (token, generation) = self.token(client, cache, refused)?;
            let response = signed(&format!("Bearer {}", token.expose()))?;
            let mut tokens = cache.0.lock();
            tokens.has_worked |= response.status != 401;
            if response.status != 401
                || renewals >= if tokens.has_worked { MOST_RENEWALS } else { 2 }
            {
                return Ok(response);
            }
            (refused, renewals) = (Some(generation), renewals + 1);
        }
    }

    /// The lock is held while a token is fetched, so that the other workers wait for that one.
    fn token(
        &self,
        client: &Client,
        cache: &TokenCache,
        refused: Option<u64>,
    ) -> Result<(Secret, u64)> {
        let mut tokens = cache.0.lock();
        if let Some((token, expiry)) = &tokens.current
            && Instant::now() < *expiry
            && refused != Some(tokens.generation)
        {
            return Ok((token.clone(), tokens.generation));
        }
        let (known, asked) = (self.client_auth.or(tokens.way), Instant::now());
        let mut way = known.unwrap_or(ClientAuth::Body);
        let mut answer = client.send(&self.grant(way)?)?;
        if known.is_none() && matches!(answer.status.as_u16(), 400 | 401) {
            way = ClientAuth::Basic;
            answer = client.send(&self.grant(way)?)?;
        }
        let (token, life) =
            read_grant(&answer).map_err(|error| error.context("cannot get a token"))?;
        let margin = (life / 10).min(Duration::from_secs(60));
        tokens.current = Some((token.clone(), asked + life - margin));
        tokens.generation += 1;
        tokens.way = Some(way);
        Ok((token, tokens.generation))
    }

    fn grant(&self, way: ClientAuth) -> Result<Request> {
        let (id, secret) = (exposed(&self.client_id), exposed(&self.client_secret));
        let request = Request::post(parse_url(self.token_url.as_deref().unwrap_or_default())?);
        let request = request.header("Accept", "application/json")?;
        let mut form = vec![("grant_type", "client_credentials")];
        form.extend(self.scope.as_deref().map(|scope| ("scope", scope)));
        if way == ClientAuth::Body {
            return Ok(
                request.form([form, vec![("client_id", id), ("client_secret", secret)]].concat())
            );
        }
        let [id, secret] =
            [id, secret].map(|text| byte_serialize(text.as_bytes()).collect::<String>());
        request.form(form).header("Authorization", &basic(&id, &secret))
    }
}

/// Only the error's code is quoted: the rest of a refusal may repeat the secret.
fn read_grant(answer: &Response) -> Result<(Secret, Duration)> {
    const A_YEAR: f64 = 365.0 * 86_400.0;
    if !answer.status.is_success() {
        let body: Value = answer.json().unwrap_or_default();
        let is_code =
            |code: &&str| code.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
        let code = body["error"].as_str().filter(is_code).map(|code| format!(" ({code})"));
        let (request, status) = (answer.request_shown(), answer.status);
        return Err(Error::new(format_args!(
            "{request} answered {status}{}",
            code.unwrap_or_default()
        ))
        .with_help(
            "check `client_id` and `client_secret`. ServiceNow also needs an OAuth Application \
                 User, and `glide.oauth.inbound.client.credential.grant_type.enabled`",
        ));
    }
    refuse_html(answer)?;
    let body: Value = answer.json()?;
    let token = body["access_token"]
        .as_str()
        .ok_or_else(|| Error::new("the answer has no `access_token`"))?;
    let life = body["expires_in"].as_f64().or_else(|| body["expires_in"].as_str()?.parse().ok());
    let life = life.filter(|life| (0.0..A_YEAR).contains(life)).unwrap_or(A_YEAR);
    Ok((token.into(), Duration::from_secs_f64(life)))
}
