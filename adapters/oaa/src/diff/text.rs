//! The differences as lines for people, one fact to a line.

use std::fmt::{self, Display, Formatter, Write};

use serde_json::Value;

use super::{Access, Changed, Diff, Entity, FieldChange};

impl Display for Diff {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return writeln!(f, "The payloads are equal.");
        }
        section(f, "Added", '+', &self.added)?;
        section(f, "Removed", '-', &self.removed)?;
        section(f, "Changed", '~', &self.changed)?;
        section(f, "Access gained", '+', &self.access_gained)?;
        section(f, "Access lost", '-', &self.access_lost)?;
        writeln!(f, "{}", self.counts().map(|(count, what)| format!("{count} {what}")).join(", "))
    }
}

fn section(f: &mut Formatter<'_>, title: &str, sign: char, lines: &[impl Display]) -> fmt::Result {
    if lines.is_empty() {
        return Ok(());
    }
    writeln!(f, "{title}")?;
    lines.iter().try_for_each(|line| writeln!(f, "  {sign} {line}"))?;
    writeln!(f)
}

/// Text from a payload, which must not start a line or drive the terminal.
struct Escaped<'a>(&'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c.is_control() {
            true => c.escape_default().fmt(f),
            false => f.write_char(c),
        })
    }
}

impl Display for Entity {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Escaped(&self.kind).fmt(f)?;
        if !self.id.is_empty() {
            write!(f, " {}", Escaped(&self.id))?;
        }
        self.name.iter().try_for_each(|name| write!(f, " ({})", Escaped(name)))?;
        self.within.iter().try_for_each(|within| write!(f, " in {}", Escaped(within)))
    }
}

impl Display for Changed {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let shown =
            |value: &Value| if value.is_null() { "nothing".into() } else { value.to_string() };
        self.entity.fmt(f)?;
        self.fields.iter().try_for_each(|FieldChange { field, old, new }| {
            write!(f, "\n      {}: {} -> {}", Escaped(field), shown(old), shown(new))
        })
    }
}

impl Display for Access {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { holder, grant } = self;
        write!(f, "{holder}: {} {}", Escaped(&grant.access), Escaped(&grant.target))?;
        grant.resource.iter().try_for_each(|resource| write!(f, " on {}", Escaped(resource)))?;
        grant.application.iter().try_for_each(|name| write!(f, " in {}", Escaped(name)))?;
        grant.details.iter().try_for_each(|details| write!(f, " {details}"))
    }
}
