use chrono::DateTime;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[track_caller]
fn refused<T: fmt::Debug>(outcome: Result<T, Unfit>, text: &str, words: &str) {
    let reason = outcome.expect_err(text).to_string();
    assert!(reason.contains(words), "{text}: {reason}");
}

fn utc(text: &str) -> i64 {
    DateTime::parse_from_rfc3339(text).unwrap().timestamp_micros()
}

#[test]
fn booleans_ignore_case() {
    for (words, value) in [("true TRUE Yes y T 1", true), ("false False NO n F 0", false)] {
        words.split(' ').for_each(|word| assert_eq!(boolean(word), Ok(value), "{word}"));
    }
    for word in ["2", "on", "truee", "falsalse", "fals", ""] {
        refused(boolean(word), word, "yes/no");
    }
}

#[test]
fn integers_are_read_as_spreadsheets_write_them() {
    for (text, value) in [
        ("+5", 5),
        ("007", 7),
        ("3.0", 3),
        ("3.", 3),
        ("1E+3", 1000),
        ("1.5e1", 15),
        ("1200e-2", 12),
        ("0e999", 0),
        ("−12", -12),
        ("(12)", -12),
        ("1\u{a0}234\u{202f}567", 1_234_567),
        ("9007199254740993.0", 9_007_199_254_740_993),
        ("-9223372036854775808", i64::MIN),
    ] {
        assert_eq!(NumberFormat::default().integer(text), Ok(value), "{text}");
    }
}

#[test]
fn a_refused_number_names_the_option_that_would_help() {
    for (text, words) in [
        ("2.5", "fraction"),
        ("1e-1", "fraction"),
        ("9223372036854775808", "range"),
        ("1e999999999", "range"),
        ("1,234", "`thousands: \",\"` or `decimal: \",\"`"),
        ("1,5", "decimal comma"),
        ("1,234,567", "`thousands: \",\"`"),
        ("1.234,5", "`thousands: \".\"`"),
        ("1 234", "`thousands: \" \"`"),
        ("1’234", "`thousands: \"'\"`"),
    ] {
        refused(NumberFormat::default().integer(text), text, words);
    }
    for text in ["N/A", "-", ".", "--1", "+-1", "1e", "e1", "0x10", "1_0", "1.2.3", "$5", "٣"] {
        refused(NumberFormat::default().integer(text), text, "null_values");
    }
}

#[test]
fn thousands_must_be_true_groups() {
    let english = NumberFormat::new('.', Some(','));
    assert_eq!(english.float("-1,234,567.25"), Ok(-1_234_567.25));
    for text in ["1,5", "12,34", "1234,567", ",123", "1,", "0,123", "1,,234", "1.234,567"] {
        assert!(english.float(text).is_err(), "{text}");
    }
    let german = NumberFormat::new(',', Some('.'));
    assert_eq!(german.decimal("1.204,5", 10, 2), Ok(120_450));
    assert_eq!(german.float("1.204"), Ok(1204.0));
    refused(german.float("1.5"), "1.5", "decimal point");
}

#[test]
fn no_digit_is_rounded_away() {
    let plain = NumberFormat::default();
    assert_eq!(plain.decimal("999.990", 5, 2), Ok(99_999));
    refused(plain.decimal("1.005", 5, 2), "1.005", "too many decimals");
    refused(plain.decimal("1000", 5, 2), "1000", "range");
    assert_eq!(plain.float("123456789012345680000"), Ok(1.234_567_890_123_456_8e20));
    for (text, words) in [
        ("9007199254740993", "lose digits"),
        ("1.0e999", "range"),
        ("1.0e-999", "range"),
        ("NaN", "null_values"),
    ] {
        refused(plain.float(text), text, words);
    }
}

#[test]
fn dates_with_one_reading_need_no_format() {
    let day = Moment::parse("2024-03-05").and_then(Moment::date);
    assert_eq!(day, Ok(19_787));
    let spellings = "2024/03/05|2024.3.5|20240305|2024-065|2024-W10-2|5 Mar 2024|05-MAR-2024|\
        05MAR2024|5th of March, 2024|5. March 2024|Mar. 5, 2024|Tuesday, March 5th 2024|\
        2024-Mar-05|2024-03-05 00:00:00|2024-03-05T00:00:00.000+02:00|5 Mar 2024 12:00 AM";
    for text in spellings.split('|') {
        assert_eq!(Moment::parse(text).and_then(Moment::date), day, "{text}");
    }
}

#[test]
fn offsets_and_clocks_are_honoured() {
    let spellings = "2024-03-05T14:30:00Z|2024-03-05 14:30|2024-03-05t14:30z|20240305T143000Z|\
        2024-03-05T15:30:00+01:00|2024-03-05 09:00:00 -0530|2024-03-05 16:30:00+02|\
        Tue, 05 Mar 2024 14:30:00 GMT|March 5, 2024 at 2:30\u{202f}PM|2024-03-05 16:30 UTC+2|\
        2024-03-05T14:30:00,000000000Z|2024-03-05 14:30:00 +0000 UTC|2024-03-04T24:00-14:30";
    for text in spellings.split('|') {
        let micros = Moment::parse(text).map(Moment::timestamp);
        assert_eq!(micros, Ok(utc("2024-03-05T14:30:00Z")), "{text}");
    }
}

#[test]
fn a_refused_date_says_why() {
    for (text, words) in [
        ("03/04/2024", "`format`"),
        ("25.12.2024 10:00", "more than one order"),
        ("24-03-05", "more than one order"),
        ("05032024", "more than one order"),
        ("5-Mar-24", "century"),
        ("2023-02-29", "no such date"),
        ("Mon, 5 Mar 2024", "another day"),
        ("2024-03-05 00:00:01", "time of day"),
        ("2024-03-05 25:00:00", "no such time"),
        ("2024-03-05 13:00 PM", "no such time"),
        ("2024-03-05 00:00:00 CST", "zone"),
        ("2024-03-05T00:00:00+25:00", "zone"),
        ("2024-03-05T00:00:00.0000001Z", "microsecond"),
        ("45356", "known spelling"),
    ] {
        refused(Moment::parse(text).and_then(Moment::date), text, words);
    }
}

#[test]
fn formats_are_read_as_strptime_reads_them() {
    let read = |format, text| TimeFormat::new(format).unwrap().parse(text).map(Moment::timestamp);
    for (format, text, expected) in [
        ("%d/%m/%Y", "5/3/2024", "2024-03-05T00:00:00Z"),
        ("%b %Y", "Mar 2024", "2024-03-01T00:00:00Z"),
        ("%m/%d/%y %I %p", "03/05/24 2 pm", "2024-03-05T14:00:00Z"),
        ("%F %T.%f%z", "2024-03-05 01:00:00.5+0100", "2024-03-05T00:00:00.5Z"),
        ("%FT%T%z", "2024-03-05T01:00:00Z", "2024-03-05T01:00:00Z"),
        ("%s", "1709596800", "2024-03-05T00:00:00Z"),
    ] {
        assert_eq!(read(format, text), Ok(utc(expected)), "{format}");
    }
    for (format, text, words) in [
        ("%d/%m/%Y", "31/02/2024", "no such date"),
        ("%d/%m/%Y", "05/03/24", "four digits"),
        ("%d/%m/%Y", "05/03/2024 x", "does not match"),
        ("%F %R %Z", "2024-03-05 10:00 PST", "zone"),
        ("%F %T", "2016-12-31 23:59:60", "leap second"),
    ] {
        refused(read(format, text), text, words);
    }
    for format in ["dd/mm/yyyy", "%d/%M/%Y", "%d/%m", "%F %I:%M", "%F %Q", "%H:%M", ""] {
        assert!(TimeFormat::new(format).is_err(), "{format}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn integers_round_trip(value: i64, shift in 0..64) {
        let value = value >> shift;
        for text in [format!("{value}"), format!("{value:+}.00"), format!("{value:e}")] {
            prop_assert_eq!(NumberFormat::default().integer(&text), Ok(value));
        }
    }

    #[test]
    fn floats_equal_the_standard_parser(text in "-?[0-9]{1,12}(\\.[0-9]{1,12})?(e-?[0-9]{1,2})?") {
        let expected = Ok(text.parse::<f64>().unwrap().to_bits());
        prop_assert_eq!(NumberFormat::default().float(&text).map(f64::to_bits), expected);
        let with_comma = NumberFormat::new(',', None).float(&text.replace('.', ","));
        prop_assert_eq!(with_comma.map(f64::to_bits), expected);
    }

    #[test]
    fn decimals_keep_every_digit(whole in "-?[0-9]{1,20}", fraction in "[0-9]{0,18}") {
        let units = NumberFormat::default().decimal(&format!("{whole}.{fraction}"), 38, 18);
        prop_assert_eq!(units, Ok(format!("{whole}{fraction:0<18}").parse().unwrap()));
    }

    #[test]
    fn timestamps_round_trip(micros in -60_000_000_000_000_000..250_000_000_000_000_000i64) {
        let time = DateTime::from_timestamp_micros(micros).unwrap();
        for format in ["%FT%T%.fZ", "%a, %-d %B %Y %-I:%M:%S%.f %p", "%G-W%V-%uT%H%M%S%.f"] {
            let text = time.format(format).to_string();
            prop_assert_eq!(Moment::parse(&text).map(Moment::timestamp), Ok(micros), "{}", text);
        }
    }

    #[test]
    fn the_fast_path_equals_the_general_one(
        text in "20[0-9]{2}-0[0-9]-[0-3][0-9]T[0-2][0-9]:[0-6][0-9]:[0-6][0-9](\\.[0-9]{1,7})?(Z|-0[0-9]:30)?",
        at in 0..40usize,
        stray in "[ -~é]",
    ) {
        let mut text = text;
        if at < text.len() {
            text.replace_range(at..=at, &stray);
        }
        if let Some(fast) = Moment::iso(text.as_bytes()) {
            prop_assert_eq!(spelled::parse(&text), Ok(fast));
        }
    }
}
