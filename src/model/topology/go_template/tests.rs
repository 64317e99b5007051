use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::*;
use crate::model::topology::Rendered;

fn evaluate(source: &str) -> Rendered<Value> {
    evaluate_by(Instant::now() + Duration::from_secs(3600), source)
}

fn evaluate_by(deadline: Instant, source: &str) -> Rendered<Value> {
    let variables = r#"{"name": "a.B", "count": 3, "zones": ["a", null, "b"], "net": {"id": "<1>"}, "ipFamily": "v6"}"#;
    let data = Data::new(&serde_json::from_str(variables).unwrap());
    Templates::new(deadline)
        .evaluate(source, &data)
        .map(|json| json.to_value())
        .map_err(|(Failure::Unsupported(cause) | Failure::Error(cause))| cause)
}

#[test]
fn templates_give_what_go_and_sprig_give() {
    for (source, wanted) in [
        ("", json!(null)),
        ("{{ if false }}a{{ end }}\n", json!(null)),
        ("yes", json!(true)),
        ("'true'", json!("true")),
        ("{{ .no.such.key }}", json!("<no value>")),
        ("{{ .count }}", json!(3)),
        ("{{ eq .count 3.0 }}", json!(true)),
        ("{{ .ipFamily }}", json!("v6")),
        ("{{ .name | upper | replace \".\" \"-\" }}{{ lower .name }}{{ upper \"ß\" }}", json!("A-Ba.bß")),
        ("{{ coalesce .gone \"\" 0 .name }} {{ default 1 .gone }} {{ .count | default 1 }}", json!("a.B 1 3")),
        ("[{{ empty .gone }}, {{ empty list }}, {{ empty .net }}]", json!([true, true, false])),
        ("{{ ternary 1 2 true }}{{ false | ternary 1 2 }}", json!(12)),
        ("{{ quote .count .gone }}", json!("3")),
        ("{{ \"a\\n\\\"b\" | quote }}", json!("a\n\"b")),
        (
            "{{ toJson . | quote }}",
            json!(r#"{"count":3,"ipFamily":"v6","name":"a.B","net":{"id":"\u003c1\u003e"},"zones":["a",null,"b"]}"#),
        ),
        (
            "{{ join \"+\" .zones }}{{ join \"+\" .gone }}{{ join \"+\" .count }}{{ list 1 2 | join \"\" }}",
            json!("a+b312"),
        ),
        ("[{{ hasKey .net \"id\" }}, {{ hasKey .gone \"id\" }}]", json!([true, false])),
        ("[{{ contains \".\" .name }}, {{ hasPrefix \"B\" .name }}]", json!([true, false])),
        (
            "{{ .name | trimPrefix \"a\" | trimSuffix \"B\" | trimSuffix \"x\" | printf \"%s%3s\" \"x\" }}",
            json!("x  ."),
        ),
        ("a:{{ \"b: 1\\nc: 2\" | nindent 2 }}\n{{ indent 2 \"d: 3\" }}", json!({"a": {"b": 1, "c": 2, "d": 3}})),
        (
            "{{ range $i, $zone := .zones }}{{ if $zone }}\n- {{ printf \"%s%02d\" $zone $i }}{{ end }}{{ end }}",
            json!(["a00", "b02"]),
        ),
        ("{{ semverCompare \">= v1.25-0\" \"v1.34.1\" }}", json!(true)),
        ("{{ and .gone (adler32sum 1) | not }}", json!(true)),
        ("{{ trunc 2 .name }}|{{ trunc -1 .name }}|{{ trunc 9 .name }}|{{ trunc -9 .name }}", json!("a.|B|a.B|a.B")),
        (
            "{{ substr 1 2 .name }}|{{ substr -1 1 .name }}|{{ substr 1 -1 .name }}|{{ substr 2 9 .name }}",
            json!(".|a|.B|B"),
        ),
        ("{{ sha256sum \"abc\" | trunc 16 }} {{ b64enc .name }}", json!("ba7816bf8f01cfea YS5C")),
        (
            "x{{ trim \" a \\n\" }} {{ title \"it's a_b c-d\" }} {{ squote .name .gone 1 }}",
            json!("xa It'S A_b C-D 'a.B' '1'"),
        ),
        ("x{{ toString .count }} {{ toString .gone }} {{ toString .zones }}", json!("x3 <nil> [a <nil> b]")),
        (
            "[{{ int .count }}, {{ int \"0x10\" }}, {{ int \"2.0\" }}, {{ int \"a\" }}, {{ int .gone }}]",
            json!([3, 16, 2, 0, 0]),
        ),
        (
            "[{{ int \"1.33\" }}, {{ int \"-2.9\" }}, {{ int \"1.33.4\" }}, {{ int \"1e3\" }}, {{ int \"010\" }}]",
            json!([1, -2, 0, 0, 8]),
        ),
        ("{{ add .count 1 \"2\" true }}", json!(7)),
        (
            "{{ splitList \".\" .name | first }}{{ splitList \"\" .name | len }}{{ first list | empty }}",
            json!("a3true"),
        ),
        ("{{ dict \"a\" 1 2 .name \"c\" | toJson }}", json!({"a": 1, "2": "a.B", "c": ""})),
        (
            "{{ get .net \"id\" }}{{ get .net \"no\" }}{{ dig \"net\" \"id\" \"-\" . }}{{ dig \"no\" \"id\" \"-\" . }}",
            json!("<1><1>-"),
        ),
        (
            "[{{ hasSuffix \"B\" .name }}, {{ has \"b\" .zones }}, {{ has 3 (list .count) }}, {{ has 1 .gone }}]",
            json!([true, true, false, false]),
        ),
        ("{{ regexReplaceAll \"(a)\\\\.\" .name \"${1}x$1x\" }}", json!("axB")),
        ("x{{ until 3 }}{{ until -2 }}{{ until 0 }}", json!("x[0 1 2][0 -1][]")),
        (
            "x{{ 1000000.0 }} {{ 999999.0 }} {{ 123456789.0 }} {{ 0.00001 }} {{ 1000000 }}",
            json!("x1e+06 999999 1.23456789e+08 1e-05 1000000"),
        ),
        (
            "x{{ $a := 1e6 }}{{ list $a }} {{ print $a $a \"a\" $a }} {{ quote $a }} {{ toString $a | urlquery }} {{ int $a }} {{ toJson $a }}",
            json!("x[1e+06] 1e+06 1e+06a1e+06 \"1e+06\" 1e%2B06 1000000 1000000"),
        ),
        (
            "x{{ printf \"%v%% %d %.0f %d\" 1e6 .count 1e6 7 }} {{ join \",\" (list 1e7) }}",
            json!("x1e+06% %!d(float64=3) 1000000 7 1e+07"),
        ),
        ("{{ range 10000 }}{{ end }}done", json!("done")),
    ] {
        assert_eq!(evaluate(source), Ok(wanted), "{source}");
    }
}

/// The expected values are those of Go 1.26's `regexp`.
#[test]
fn patterns_follow_gos_syntax_and_its_ascii_classes() {
    for (pattern, text, replacement, wanted) in [
        (r"\w{1,32}", "é-ab_1", "<$0>", "é-<ab_1>"),
        (r"\d+", "1٣2", "x", "x٣x"),
        (r"\s", "a\u{a0}b c", "-", "a\u{a0}b-c"),
        (r"\b", "éa b", "|", "é|a| |b|"),
        (r"[^\W\d]", "a1é", "x", "x1é"),
        (r"[[:alpha:]]+", "aé", "x", "xé"),
        (r"\pL+", "aé1", "x", "x1"),
        (r"\Qa.b\E+", "a.bb axb", "x", "x axb"),
        (r"a{,2}", "a{,2}aa", "x", "xaa"),
        (r"[a&&b]", "a&c", "x", "xxc"),
        (r"[a[b]", "[ab]", "x", "xxx]"),
        (r"\<a\>", "<a> a", "x", "x a"),
        (r"(?i)k", "kK\u{212a}", "x", "xxx"),
        (r"(?P<n>a)(b)?", "ab a", "${n}[$2]$n_", "a[b] a[]"),
        (r"a*", "baac", "-", "-b-c-"),
        (r"\101", "A", "x", "x"),
    ] {
        let source = format!("{{{{ regexReplaceAll `{pattern}` `{text}` `{replacement}` | toJson }}}}");
        assert_eq!(evaluate(&source), Ok(json!(wanted)), "{source}");
    }
}

#[test]
fn a_pattern_is_charged_for_its_search_and_only_once_for_compiling() {
    let slow = "{{ regexReplaceAll `(.{0,999})*\\d` (indent 99999 .name) `` }}";
    assert!(evaluate(slow).unwrap_err().contains("16 MiB"));
    let repeated = "{{ range 2000 }}{{ $a := regexReplaceAll `^[a-z0-9]([-a-z0-9]*[a-z0-9])?$` `a` `` }}{{ end }}done";
    assert_eq!(evaluate(repeated), Ok(json!("done")));
}

#[test]
fn an_error_or_a_limit_names_its_cause() {
    let nested = format!("{{{{ {}1{} }}}}", "(".repeat(5000), ")".repeat(5000));
    for (source, cause) in [
        ("{{ eq .count 3 }}", "incompatible types"),
        ("{{ upper .gone }}", "upper: cannot be called with (nil)"),
        ("{{ indent .count \"a\" }}", "indent: cannot be called with (float64, string)"),
        ("{{ toYaml .net }}", "calls \"toYaml\""),
        ("{{ if", "its template fails"),
        ("a: [", "no YAML"),
        ("{{ .builtin.cluster.network.ipFamily }}", "ipFamily"),
        ("{{ with .builtin.cluster.network }}{{ index . \"ipFamily\" }}{{ end }}", "ipFamily"),
        ("{{ define \"a\" }}{{ end }}{{ if false }}{{ template \"a\" }}{{ end }}", "template or block"),
        ("{{ block \"a\" . }}{{ end }}", "template or block"),
        ("{{ range 10001 }}{{ end }}", "10000 range steps"),
        ("{{ range 2000 }}{{ indent 1000 \"\" }}{{ end }}", "over 1 MiB"),
        ("{{ $a := \"ab\" }}{{ range 99 }}{{ $a = print $a $a }}{{ end }}", "16 MiB"),
        ("{{ $a := \"<\" }}{{ range 99 }}{{ $a = $a | js | urlquery | printf \"%[1]s%[1]s\" }}{{ end }}", "16 MiB"),
        ("{{ $a := 1 }}{{ range 60 }}{{ $a = list $a $a }}{{ end }}", "16 MiB"),
        ("{{ $a := 1 }}{{ range 999 }}{{ $a = list $a }}{{ end }}", "64 levels"),
        ("{{ substr 2 1 .name }}", "out of range"),
        ("{{ until 9999999999 }}", "16 MiB"),
        ("{{ regexReplaceAll \"(\" .name \"\" }}", "is not a regular expression"),
        ("{{ $a := indent 9999 \"\" }}{{ regexReplaceAll \"\" $a $a }}", "16 MiB"),
        ("{{ printf \"%.65535e\" 1.0 }}", "a precision must be"),
        ("{{ printf \"%.65535g\" 0.0001 }}", "a precision must be"),
        ("{{ printf \"%.*E\" 65535 1 }}", "a precision must be"),
        ("{{ indent 9999999999 \"\" }}", "16 MiB"),
        ("{{ $a := indent 9999 \"\" }}{{ replace \"\" $a $a }}", "16 MiB"),
        ("{{ indent 999 \"\" | replace \" \" \"%65535d\" | printf }}", "16 MiB"),
        (&"a".repeat(SOURCE_BYTES + 1), "longer than 64 KiB"),
        (&nested, "its template fails"),
    ] {
        let error = evaluate(source).unwrap_err();
        assert!(error.contains(cause), "{source}: {error}");
    }
    assert_eq!(evaluate_by(Instant::now(), "a"), Err("rendering ran out of time".to_owned()));
}
