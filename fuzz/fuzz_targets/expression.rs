//! The expression compiler, its kernels and its fallback.
#![no_main]

const ROWS: &str = r#"{"n": 9223372036854775807, "f": 0.5, "s": " Zoë ", "d": "1.50", "l": [1, "a"]}
{"n": 0, "f": null, "s": "", "d": null, "l": []}"#;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let quoted = serde_json::Value::from(text);
    let steps = format!("[{{derive: {{x: {quoted}}}}}, {{select: {quoted}}}]");
    let keys = format!("schema: {{d: 'decimal(9,2)'}}, stream_transforms: {steps}");
    headrace_fuzz::load("in.jsonl", ROWS.as_bytes(), &keys);
});
