//! Whom a client trusts and how it identifies itself, with no process-wide crypto provider.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use headrace_engine::{Error, Result};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};
use rustls_native_certs::{load_certs_from_paths, load_native_certs};

use super::ClientOptions;

pub(super) fn config(options: &ClientOptions) -> Result<ClientConfig> {
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds anywhere")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_root_certificates(authorities(options.ca_bundle.as_deref())?);
    let Some(cert) = &options.client_cert else {
        return Ok(builder.with_no_client_auth());
    };
    let chain = CertificateDer::pem_file_iter(cert)
        .and_then(Iterator::collect)
        .map_err(|error| unusable("client certificate", cert, error))?;
    let key = options.client_key.as_ref().unwrap_or(cert);
    let key = PrivateKeyDer::from_pem_file(key).map_err(|error| {
        unusable("client key", key, error).with_help("it must be a PEM key with no passphrase")
    })?;
    builder
        .with_client_auth_cert(chain, key)
        .map_err(|error| unusable("client certificate", cert, error))
}

fn authorities(bundle: Option<&Path>) -> Result<RootCertStore> {
    let found = match bundle {
        None => load_native_certs(),
        Some(folder) if folder.is_dir() => load_certs_from_paths(None, Some(folder)),
        file => load_certs_from_paths(file, None),
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(found.certs);
    match bundle {
        Some(path) if roots.is_empty() => {
            let reason = found.errors.first().map(ToString::to_string);
            Err(unusable("CA bundle", path, reason.as_deref().unwrap_or("it holds no certificate"))
                .with_help("REQUESTS_CA_BUNDLE and SSL_CERT_FILE name a PEM file"))
        }
        _ => Ok(roots),
    }
}

fn unusable(what: &str, path: &Path, reason: impl Display) -> Error {
    Error::config(format_args!("cannot use the {what} {}: {reason}", path.display()))
}
