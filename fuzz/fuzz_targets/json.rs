//! JSON and JSON Lines to Arrow.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    headrace_fuzz::load("in.jsonl", bytes, "");
    headrace_fuzz::load("in.json", bytes, ["", "records_path: a.b"][bytes.len() % 2]);
});
