//! The JSON Schema of a pipeline file, put together from the types that the loader reads.

use headrace_engine::columns::NameList;
use headrace_files::{ReadOptions, WriteOptions};
use headrace_hooks::{
    Computed, DefaultField, DistinctConfig, FieldFilterConfig, HeadConfig, JoinConfig,
    RowmapConfig, RowmapManyConfig, SchemaConfig, SortConfig,
};
use headrace_http::{BeyondTrust, FetchConfig};
use headrace_oaa::generators::GeneratorConfig;
use headrace_oaa::mapping::built_in_names;
use headrace_oaa::{AppConfig, FeederConfig, Guards, StreamingPush};
use headrace_sql::{SqlReadOptions, SqlWriteOptions};
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::Tuning;
use super::app::{AppKeys, FileKeys};
use super::common::{ConnectionKeys, CredentialKeys};
use super::hooks::HookKeys;
use super::mapping::FieldKeys;

#[derive(Default)]
struct Builder {
    generator: SchemaGenerator,
    definitions: Map<String, Value>,
}

impl Builder {
    fn of<T: JsonSchema>(&mut self, description: &str) -> Value {
        described(self.generator.subschema_for::<T>().to_value(), description)
    }

    fn keys<T: JsonSchema>(&mut self) -> Value {
        T::json_schema(&mut self.generator).to_value()["properties"].take()
    }

    /// Defines an object with all the keys of `parts`, and returns a reference to it.
    fn object(&mut self, name: &str, required: &[&str], parts: Vec<Value>) -> Value {
        let mut properties = Map::new();
        for (key, schema) in parts.iter().filter_map(Value::as_object).flatten() {
            properties.entry(key).or_insert_with(|| schema.clone());
        }
        let object = json!({
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": false,
        });
        self.definitions.insert(name.to_owned(), object);
        json!({ "$ref": format!("#/$defs/{name}") })
    }

    fn mapping(&mut self) -> Value {
        let name = json!({ "type": "string", "examples": Vec::from_iter(built_in_names()) });
        let options = json!({ "description": "What the transform takes." });
        let keys = json!({ "name": described(name.clone(), "The transform."), "options": options });
        let transform = self.object("Transform", &["name"], vec![keys]);
        let own = json!({
            "transforms": list(either([name.clone(), transform]), "Run in order."),
            "transform": described(name, "The older way to name one transform."),
            "field_options": { "description": "The options of `transform`." },
        });
        let parts = vec![self.keys::<FieldKeys>(), own];
        let field = self.object("Field", &[], parts);
        map(either([text(""), field]), "For each column, the field that it fills or how.")
    }

    fn common_hooks(&mut self) -> Value {
        let store = vec![self.keys::<CredentialKeys>(), self.keys::<BeyondTrust>()];
        let store = self.object("CredentialStore", &["env_var", "backend"], store);
        // Another backend has keys of its own.
        self.definitions["CredentialStore"]["additionalProperties"] = true.into();
        let known = [
            ("concurrent_fetch", self.of::<FetchConfig>("")),
            ("credential_store", store),
            ("filter_stream_by_field", self.of::<FieldFilterConfig>("")),
            ("sqlite_streaming_push", self.of::<StreamingPush>("")),
        ];
        let keys =
            json!({ "name": text("The hook."), "options": { "description": "What it takes." } });
        let hook = self.object("CommonHook", &["name"], vec![keys]);
        let by_name = known.map(|(name, options)| {
            let named = json!({ "properties": { "name": { "const": name } } });
            json!({ "if": named, "then": { "properties": { "options": options } } })
        });
        self.definitions["CommonHook"]["allOf"] = json!(by_name);
        list(either([text(""), hook]), "The common hooks to enable.")
    }

    fn step(&mut self) -> Value {
        let steps = json!({
            "select": text("Keeps the rows where this expression is true."),
            "derive": self.of::<Computed>("Adds or replaces columns, each given by an expression."),
            "rowmap": self.of::<RowmapConfig>("Makes one row of each row."),
            "rowmapmany": self.of::<RowmapManyConfig>("Makes one row for each item of a list."),
            "sort": self.of::<SortConfig>("Orders the rows."),
            "distinct": self.of::<Option<DistinctConfig>>("Keeps the first row of each key."),
            "join": self.of::<JoinConfig>("Adds the columns of another source."),
            "cut": self.of::<NameList>("Keeps only these columns."),
            "cutout": self.of::<NameList>("Removes these columns."),
            "head": self.of::<HeadConfig>("Keeps this many rows."),
            "op": text("With `options`, another way to write any of these."),
            "options": { "description": "The argument of `op`." },
        });
        either([text(""), self.object("Step", &[], vec![steps])])
    }

    fn source(&mut self, common_hooks: &Value) -> Value {
        let mapping = self.mapping();
        let generator = vec![self.keys::<GeneratorConfig>(), json!({ "field_mapping": mapping })];
        let generator = self.object("Generator", &["generator_type", "source_field"], generator);
        let hook = vec![self.keys::<HookKeys>(), json!({ "options": options() })];
        let hook = self.object("Hook", &[], hook);
        let own = json!({
            "source_type": text("Needed only for a registered source, or for `csv_push`."),
            "path": text("A file, a glob, an object's URL, or `-` for stdin."),
            "csv_filepath": text("The same, for CSV."),
            "url": text("A database or a Kafka topic."),
            "source": self.of::<NameList>("The source to read, or several as their union."),
            "connection": text("The connection that fetches it."),
            "params": map(json!({}), "Values for its fetch hook or module, or a CSV `delimiter`."),
            "class": text("A Python class, as `module.Class`."),
            "options": options(),
            "spill_to_disk": { "type": "boolean", "description": "Keeps its rows on disk until they are read." },
            "default_fields": self.of::<Vec<DefaultField>>("Constant columns, added where they are missing."),
            "stream_transforms": list(self.step(), "Steps that run in order."),
            "record_transforms": list(text(""), "Python functions that change each row."),
            "record_transforms_non_stream": list(text(""), "Python functions that see each finished row."),
            "field_mapping": mapping,
            "mapping_filepath": text("A field mapping kept as CSV."),
            "hooks": list(either([text(""), hook]), "Batch hooks, which run in order of priority."),
            "common_hooks": common_hooks,
            "generators": map(generator, "Groups and roles to make of the values of a column."),
            "csv_provider_id": text("For `csv_push`: the provider in Veza."),
        });
        let parts = vec![
            own,
            self.keys::<SchemaConfig>(),
            self.keys::<ReadOptions>(),
            self.keys::<SqlReadOptions>(),
            self.keys::<FeederConfig>(),
            #[cfg(feature = "kafka")]
            self.keys::<headrace_kafka::KafkaReadOptions>(),
        ];
        self.object("Source", &[], parts)
    }

    fn sink(&mut self) -> Value {
        let own = json!({
            "input": self.of::<NameList>("A source, `SOURCE.rejects`, or several as their union."),
            "sink_type": text("Needed only for a registered sink."),
            "path": text("A file, an object's URL, or `-` for stdout."),
            "url": text("A database or a Kafka topic."),
            "class": text("A Python class, as `module.Class`."),
            "options": options(),
        });
        let parts = vec![
            own,
            self.keys::<WriteOptions>(),
            self.keys::<SqlWriteOptions>(),
            #[cfg(feature = "kafka")]
            self.keys::<headrace_kafka::KafkaWriteOptions>(),
        ];
        self.object("Sink", &["input"], parts)
    }

    fn connection(&mut self, common_hooks: &Value) -> Value {
        let for_module = json!({ "description": "For the module." });
        let mut own = json!({
            "common_hooks": common_hooks,
            "fetch_module": text("For `api`: the Python module whose `fetch` gives the rows."),
            "custom_module": text("For `custom`: the same."),
        });
        for key in ["method", "auth", "max_results", "path", "response_type", "query"] {
            own[key] = for_module.clone();
        }
        let parts = vec![self.keys::<ConnectionKeys>(), own];
        self.object("Connection", &[], parts)
    }
}

fn described(mut schema: Value, description: &str) -> Value {
    if !description.is_empty() {
        schema["description"] = description.into();
    }
    schema
}

fn text(description: &str) -> Value {
    described(json!({ "type": "string" }), description)
}

fn options() -> Value {
    json!({ "description": "Given to the registered component or the class." })
}

fn either(choices: [Value; 2]) -> Value {
    json!({ "anyOf": choices })
}

fn list(item: Value, description: &str) -> Value {
    described(json!({ "type": "array", "items": item }), description)
}

fn map(value: Value, description: &str) -> Value {
    described(json!({ "type": "object", "additionalProperties": value }), description)
}

/// The loader takes names in any case, `${VAR}` for any value, and a number for text.
fn loosen(schema: &mut Value) {
    let parts: Vec<_> = match schema {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(members) => {
            members.iter_mut().filter(|(key, _)| *key != "if").map(|(_, value)| value).collect()
        }
        _ => return,
    };
    parts.into_iter().for_each(loosen);
    let types = match &schema["type"] {
        Value::Array(several) => several.clone(),
        one @ Value::String(_) => vec![one.clone()],
        _ => return,
    };
    let is = |name: &str| types.contains(&name.into());
    let names = schema["enum"].as_array().cloned().unwrap_or_else(|| vec![schema["const"].clone()]);
    let names: Vec<_> = names.iter().filter_map(Value::as_str).map(any_case).collect();
    if let Some(members) = schema.as_object_mut().filter(|_| !names.is_empty()) {
        let spelt = members.remove("enum").or(members.remove("const").map(|one| json!([one])));
        members.insert("examples".to_owned(), spelt.unwrap_or_default());
        members.insert("pattern".to_owned(), format!(r"^({})$|\$\{{", names.join("|")).into());
    } else if is("string") && !is("number") {
        schema["type"] = [types, vec!["number".into()]].concat().into();
    } else if !is("string") && (is("integer") || is("number") || is("boolean")) {
        schema["type"] = [types, vec!["string".into()]].concat().into();
        schema["pattern"] = r"\$\{|^([0-9_.+-]+|[Tt]rue|[Ff]alse|yes|no)$".into();
    }
}

fn any_case(name: &str) -> String {
    let either = |c: char| format!("[{}{}]", c.to_ascii_uppercase(), c.to_ascii_lowercase());
    name.chars()
        .map(|c| if c.is_ascii_alphabetic() { either(c) } else { regex::escape(&c.to_string()) })
        .collect()
}

/// Alternatives that are loosened can overlap.
fn one_of_to_any_of(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(one_of_to_any_of),
        Value::Object(members) => {
            if let Some(choices) = members.remove("oneOf") {
                members.insert("anyOf".to_owned(), choices);
            }
            members.values_mut().for_each(one_of_to_any_of);
        }
        _ => {}
    }
}

pub(crate) fn json_schema() -> Value {
    let mut builder = Builder::default();
    let common_hooks = builder.common_hooks();
    let app = vec![builder.keys::<AppConfig>(), builder.keys::<Guards>()];
    let own = json!({
        "sources": map(builder.source(&common_hooks), "The tables, by name."),
        "sinks": map(builder.sink(), "Where tables are written, by name."),
        "engine": builder.of::<Tuning>("How a run uses the machine."),
        "connections": map(builder.connection(&common_hooks), "What several sources share, by name."),
        "common_hooks": common_hooks,
        "logic_modules": list(text(""), "Python modules with hooks."),
        "module_directory": text("Where Python modules are."),
        "app": described(builder.object("App", &["name"], app), "Adds a push to Veza."),
    });
    let parts =
        vec![own, builder.keys::<FileKeys>(), builder.keys::<AppKeys>(), builder.keys::<Guards>()];
    builder.object("Pipeline", &[], parts);
    let mut schema = builder.definitions.shift_remove("Pipeline").unwrap_or_default();
    builder.definitions.extend(builder.generator.take_definitions(true));
    schema["$schema"] = "https://json-schema.org/draft/2020-12/schema".into();
    schema["title"] = "headrace pipeline".into();
    schema["patternProperties"] = json!({ "^x-": {} });
    schema["$defs"] = builder.definitions.into();
    loosen(&mut schema);
    one_of_to_any_of(&mut schema);
    schema
}
