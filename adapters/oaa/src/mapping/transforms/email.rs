//! `email_convert`: lower-cases addresses that can receive mail, and leaves the rest alone.

use unicode_normalization::UnicodeNormalization;

use super::Made;
use super::text::lower;
use crate::mapping::transform::{Convert, Verdict, put_text};
use crate::mapping::{Options, Outcome};

/// Endings that are reserved, so that no mail reaches them (RFC 6761 and its successors).
const SPECIAL_USE: [&str; 6] = ["arpa", "invalid", "local", "localhost", "onion", "test"];
const LONGEST_ADDRESS: usize = 254;
const LONGEST_LABEL: usize = 63;

pub(super) fn email_convert(_: &mut Options) -> Made {
    Convert::doubting("left what is not an email address as it is", |column| {
        let mut address = String::new();
        Outcome::by_printed(column, |text, out| {
            if matches!(text, "" | "null") {
                return put_text(out, "");
            }
            if normalize(text, &mut address).is_some() {
                return put_text(out, &address);
            }
            out.push_str(text);
            Verdict::Doubtful
        })
    })
}

/// Writes the address in its usual form, if it is one.
fn normalize(text: &str, address: &mut String) -> Option<()> {
    let (mailbox, domain) = lower(text, address).split_once('@')?;
    if text.len() > LONGEST_ADDRESS || !is_mailbox(mailbox) {
        return None;
    }
    if text.is_ascii() && !domain.contains("--") {
        return is_domain(domain).then_some(());
    }
    let ascii = idna::domain_to_ascii_strict(domain).ok().filter(|ascii| is_domain(ascii))?;
    let (domain, outcome) = idna::domain_to_unicode(&ascii);
    outcome.ok()?;
    *address = mailbox.nfc().chain(['@']).chain(domain.chars()).collect();
    Some(())
}

fn is_mailbox(mailbox: &str) -> bool {
    let is_allowed = |c: char| match c.is_ascii() {
        true => c.is_ascii_alphanumeric() || "!#$%&'*+-/=?^_`{|}~".contains(c),
        false => !c.is_whitespace() && !c.is_control(),
    };
    mailbox.split('.').all(|atom| !atom.is_empty() && atom.chars().all(is_allowed))
}

fn is_domain(domain: &str) -> bool {
    let is_label = |label: &str| {
        (1..=LONGEST_LABEL).contains(&label.len())
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
            && !label.starts_with('-')
            && !label.ends_with('-')
    };
    let is_public = |last: &str| {
        last.ends_with(|c: char| c.is_ascii_alphabetic()) && !SPECIAL_USE.contains(&last)
    };
    domain.rsplit_once('.').is_some_and(|(_, last)| is_public(last))
        && domain.split('.').all(is_label)
}
