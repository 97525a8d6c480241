//! `headrace app`: oaa-runner's command lines, in its spellings.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::Parser;
use clap::builder::BoolishValueParser;
use headrace_engine::{Error, Result};
use headrace_oaa::PushOptions;

use super::push::PushFlags;
use super::{Failure, Screen, print, run};
use crate::Registry;
use crate::pipeline::{Pipeline, Purpose};

const SWITCHES: [&str; 8] = [
    "no-push",
    "dry-run",
    "print-json",
    "save-json",
    "priority-push",
    "push-to-oaa",
    "zip",
    "json",
];

/// oaa-runner's commands for authors and administrators, and what does their job here.
const ELSEWHERE: [(&str, Option<&str>); 9] = [
    ("validate_integration validate_mappings review", Some("headrace check FILE")),
    ("preview preview_mapped test_transform", Some("headrace preview FILE SOURCE")),
    ("validate_payload", Some("headrace diff OLD NEW")),
    ("show_config show_field_mapping explode_config", Some("headrace graph FILE")),
    (
        "list_transforms list_hooks list_entity_types show_entity config_schema",
        Some("headrace schema"),
    ),
    ("init gen_oaa gen_config generate_source", Some("headrace init DATA_FILE")),
    (
        "diff_config generate_hook show_sample assemble_fragments parse_spec parse_errors anonymize",
        None,
    ),
    (
        "list_providers show_provider provider_status rename_provider export_provider \
         delete_provider show_datasource delete_datasource",
        None,
    ),
    ("download_query run_query compare_queries oaa_utils", None),
];

/// Runs one of oaa-runner's command lines
#[derive(Parser)]
#[command(name = "headrace app", no_binary_name = true, args_override_self = true)]
struct Line {
    /// run, list_datasources, lcm_*, validate, validate_config, preflight, check_env, bundle or version
    command: String,
    /// The config for `validate_config`, or the folder for `bundle`
    path: Option<PathBuf>,
    /// The pipeline's YAML file
    #[arg(long, alias = "config-file-yaml", value_name = "FILE")]
    config_file: Option<PathBuf>,
    /// The pipeline itself; its paths start at the working directory
    #[arg(long, value_name = "YAML", conflicts_with = "config_file")]
    config_content: Option<String>,
    /// Where to download the pipeline
    #[arg(long, value_name = "URL", conflicts_with_all = ["config_file", "config_content"])]
    config_url: Option<String>,
    /// With false, the same as --no-push
    #[arg(long, value_name = "BOOL", value_parser = BoolishValueParser::new())]
    push_to_oaa: Option<bool>,
    /// For `preflight`: sign in to Veza too
    #[arg(long)]
    test_connectivity: bool,
    /// For `bundle`: make a zip file
    #[arg(long, value_name = "BOOL", value_parser = BoolishValueParser::new())]
    zip: Option<bool>,
    /// For `bundle`: the zip file
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// For the checks and `version`: answer in JSON
    #[arg(long, value_name = "BOOL", value_parser = BoolishValueParser::new())]
    json: Option<bool>,
    #[command(flatten)]
    push: PushFlags,
}

/// Spells each flag with hyphens, and gives each switch its value after `=`.
fn respell(words: &[String]) -> Vec<String> {
    let (mut words, mut spelt) = (words.iter().peekable(), Vec::new());
    while let Some(word) = words.next() {
        let Some(flag) = word.strip_prefix("--") else {
            spelt.push(if word == "-v" { "version" } else { word }.to_owned());
            continue;
        };
        let (name, mut value) =
            flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
        let name = name.replace('_', "-");
        if value.is_none() && SWITCHES.contains(&&*name) {
            let is_flag =
                |next: &&String| ["true", "false", "1", "0"].contains(&&*next.to_lowercase());
            value = Some(words.next_if(is_flag).map_or("true", String::as_str));
        }
        spelt.push(value.map_or_else(|| format!("--{name}"), |value| format!("--{name}={value}")));
    }
    spelt
}

/// Lets a top-level command of oaa-runner, such as `oaa bundle`, change by one word too.
pub(super) fn under_app(mut args: Vec<OsString>) -> Vec<OsString> {
    const OWN: [&str; 2] = ["init", "preview"];
    const TOP_LEVEL: [&str; 5] =
        ["validate_config", "check_env", "bundle", "version", "list_datasources"];
    let word = args.get(1).and_then(|word| word.to_str()).unwrap_or_default();
    if word == "custom_app" {
        args[1] = "app".into();
    } else if TOP_LEVEL.contains(&word) || (equivalent(word).is_some() && !OWN.contains(&word)) {
        args.insert(1, "app".into());
    }
    args
}

fn equivalent(command: &str) -> Option<Option<&'static str>> {
    ELSEWHERE
        .iter()
        .find(|(names, _)| names.split(' ').any(|name| name == command))
        .map(|found| found.1)
}

pub(super) fn execute(
    words: &[String],
    registry: &Registry,
    screen: &Screen,
) -> Result<(), Failure> {
    let words = respell(words);
    let takes_value = |word: &String| word.starts_with("--") && !word.contains('=');
    let is_value = |at: usize| at > 0 && takes_value(&words[at - 1]);
    let command =
        words.iter().enumerate().find(|(at, word)| !word.starts_with('-') && !is_value(*at));
    if let Some((name, found)) =
        command.and_then(|(_, name)| Some((name, equivalent(&name.replace('-', "_"))?)))
    {
        let error = Error::config(format_args!("headrace has no `{name}`"));
        let help = found.map_or("it has no equivalent; keep oaa-runner for it".to_owned(), |own| {
            format!("use `{own}`")
        });
        return Err(error.with_help(help).into());
    }
    match Line::try_parse_from(words) {
        Ok(line) => line.execute(registry, screen),
        Err(help) if !help.use_stderr() => Ok(print(help.to_string().trim_end())?),
        Err(usage) => {
            Err(Error::config(usage.to_string().trim_start_matches("error: ").trim_end()).into())
        }
    }
}

impl Line {
    fn execute(self, registry: &Registry, screen: &Screen) -> Result<(), Failure> {
        let command = &*self.command.replace('-', "_");
        let answer = |text: &str, json: serde_json::Value| {
            print(&if self.json == Some(true) { json.to_string() } else { text.to_owned() })
        };
        let version = env!("CARGO_PKG_VERSION");
        match command {
            "version" => {
                return Ok(answer(
                    &format!("headrace {version}"),
                    serde_json::json!({ "version": version }),
                )?);
            }
            "bundle" => {
                let host = registry
                    .host
                    .as_ref()
                    .ok_or_else(|| Error::config("`bundle` needs the wheel"))?;
                let folder = self.path.as_deref().unwrap_or(Path::new("."));
                return Ok(host.bundle(folder, self.zip == Some(true), self.output.as_deref())?);
            }
            "check_env" if self.path.is_none() && self.config_file.is_none() => {
                let env = crate::env::Env::load(Path::new(""));
                headrace_oaa::Tenant::new(None, None, |name| env.get(name))?;
                return Ok(answer("ok", serde_json::json!({ "valid": true }))?);
            }
            _ => {}
        }
        let inline = self.inline_config()?;
        let file = inline
            .as_ref()
            .map(|file| file.path())
            .or(self.config_file.as_deref())
            .or(self.path.as_deref());
        let file = file.ok_or_else(|| Error::config("name the config with `--config_file`"))?;
        let mut flags = self.push.clone();
        flags.no_push = flags.no_push.or(self.push_to_oaa.map(|pushes| !pushes));
        let push = PushOptions::from(flags.clone());
        let load = |purpose| Pipeline::load_for(purpose, file, registry, &push);
        match command {
            "run" => return run::Arguments::of(file, flags).execute(registry, screen),
            "list_datasources" => {
                return Ok(print(
                    &serde_json::json!(load(Purpose::Check)?.datasources()).to_string(),
                )?);
            }
            "lcm_create_user" | "lcm_modify_user" | "lcm_write_back_email" | "lcm_get_metadata" => {
                let pipeline = load(Purpose::Answer)?;
                if !pipeline.is_hosted() {
                    return Err(Error::config(format_args!(
                        "`{command}` needs hooks in `logic_modules`"
                    ))
                    .into());
                }
                return Ok(pipeline.command(command)?);
            }
            "validate" | "check_env" => drop(load(Purpose::Check)?),
            "validate_config" => load(Purpose::Check)?.command(command)?,
            "preflight" => {
                let pipeline = load(Purpose::Answer)?;
                if self.test_connectivity {
                    pipeline.test_connectivity()?;
                }
                pipeline.command(command)?;
            }
            _ => {
                let unknown = Error::config(format_args!("unknown command `{command}`"));
                return Err(unknown
                    .with_suggestion(command, ["run", "validate", "preflight", "list_datasources"])
                    .into());
            }
        }
        Ok(answer(&format!("{}: ok", file.display()), serde_json::json!({ "valid": true }))?)
    }

    /// A file in the working directory for a config that was given as text or as a URL.
    fn inline_config(&self) -> Result<Option<tempfile::NamedTempFile>> {
        use headrace_http::client::{Client, ClientOptions, Request, Stop, parse_url};
        let text = match (&self.config_content, &self.config_url) {
            (Some(text), _) => text.clone().into_bytes(),
            (None, Some(url)) => {
                let client = Client::new(
                    &ClientOptions::new(|name| std::env::var(name).ok()),
                    Stop::never(),
                )?;
                client.send(&Request::get(parse_url(url)?))?.success()?.body
            }
            (None, None) => return Ok(None),
        };
        let file =
            tempfile::Builder::new().prefix(".headrace-").suffix(".yaml").tempfile_in(".")?;
        std::fs::write(file.path(), text)?;
        Ok(Some(file))
    }
}
