//! The flags that say what becomes of an OAA payload.

use clap::builder::BoolishValueParser;
use headrace_oaa::PushOptions;

/// Each flag may be followed by `=true` or `=false`, and beats the file's `run_params`.
#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "OAA")]
pub(super) struct PushFlags {
    /// Make no call to Veza
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_name = "BOOL", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    pub(super) no_push: Option<bool>,
    /// Check the key and the guards, and change nothing in Veza
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_name = "BOOL", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    dry_run: Option<bool>,
    /// Write the payload to stdout
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_name = "BOOL", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    print_json: Option<bool>,
    /// Write the payload to DATASOURCE-TIME.json
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_name = "BOOL", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    save_json: Option<bool>,
    /// Ask Veza to parse the push ahead of others
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_name = "BOOL", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    priority_push: Option<bool>,
    /// Build only this data source
    #[arg(long, value_name = "NAME")]
    datasource: Option<String>,
}

impl From<PushFlags> for PushOptions {
    fn from(flags: PushFlags) -> Self {
        let PushFlags { no_push, dry_run, print_json, save_json, priority_push, datasource } =
            flags;
        Self { no_push, dry_run, print_json, save_json, priority_push, datasource }
    }
}
