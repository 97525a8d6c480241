//! BeyondTrust Password Safe: sign in, request an account's credential, check it in, sign out.

use headrace_engine::{Error, Result, Secret};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::client::{Client, ClientOptions, Method, Request, Response, Stop, Url, parse_url};

/// The request is checked in at once. This bounds it if the run is killed first.
const MINUTES: u32 = 5;

/// One managed account in BeyondTrust Password Safe.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BeyondTrust {
    /// The API, as in `https://host/BeyondTrust/api/public/v3`.
    base_url: String,
    /// The user that the API runs as.
    api_user: String,
    /// The key of the API registration.
    api_key: Secret,
    /// That user's password, if the registration demands it.
    api_password: Option<Secret>,
    /// The managed system.
    system_id: u64,
    /// The managed account.
    account_id: u64,
}

struct Session {
    client: Client,
    base: Url,
    cookies: String,
}

impl BeyondTrust {
    /// Fetches the credential. `variable` reads the run's environment.
    pub fn credential(&self, variable: impl Fn(&str) -> Option<String>) -> Result<String> {
        let client = Client::new(&ClientOptions::new(variable), Stop::never())?;
        let mut session =
            Session { client, base: parse_url(&self.base_url)?, cookies: String::new() };
        let mut key = format!("PS-Auth key={}; runas={};", self.api_key.expose(), self.api_user);
        key.extend(
            self.api_password.iter().map(|password| format!(" pwd=[{}];", password.expose())),
        );
        let sign_in =
            session.request(Method::POST, "Auth/SignAppin")?.header("Authorization", &key)?;
        let answer = session.client.send(&sign_in)?;
        if !answer.status.is_success() {
            // The body may quote the key.
            let refused =
                Error::new(format_args!("{} answered {}", sign_in.shown(), answer.status));
            return Err(refused.with_help("check `base_url`, `api_user` and `api_key`"));
        }
        let cookies = answer.headers.get_all("set-cookie").iter();
        let cookies = cookies.filter_map(|cookie| cookie.to_str().ok()?.split(';').next());
        session.cookies = cookies.collect::<Vec<_>>().join("; ");
        let credential = self.borrow(&session);
        session.tidy(Method::POST, "Auth/Signout");
        credential
    }

    fn borrow(&self, session: &Session) -> Result<String> {
        let wanted = json!({
            "SystemID": self.system_id,
            "AccountID": self.account_id,
            "DurationMinutes": MINUTES,
            "Reason": "API",
            "ConflictOption": "reuse",
        });
        let id: u64 =
            session.send(session.request(Method::POST, "Requests")?.json(&wanted))?.json()?;
        let answer = session.send(session.request(Method::GET, &format!("Credentials/{id}"))?);
        session.tidy(Method::PUT, &format!("Requests/{id}/checkin"));
        let answer = answer?;
        answer.json().or_else(|_| Ok(String::from_utf8(answer.body)?))
    }
}

impl Session {
    fn request(&self, method: Method, path: &str) -> Result<Request> {
        let url = parse_url(&format!("{}/{path}", self.base.as_str().trim_end_matches('/')))?;
        let request = Request::new(method, url);
        if self.cookies.is_empty() { Ok(request) } else { request.header("Cookie", &self.cookies) }
    }

    fn send(&self, request: Request) -> Result<Response> {
        self.client.send(&request)?.success()
    }

    /// What is left open lapses by itself, so a failure here is no reason to stop the run.
    fn tidy(&self, method: Method, path: &str) {
        let request = self.request(method, path).map(|request| request.json(&json!({})));
        if let Err(error) = request.and_then(|request| self.send(request)) {
            tracing::warn!("{error}");
        }
    }
}
