//! What a report must not quote. It goes into CI logs, which more people can read than the files.
//!
//! This goes by a document's text, since a document that is broken has no kind.

use std::sync::LazyLock;

use regex::Regex;

fn has(pattern: &LazyLock<Result<Regex, regex::Error>>, text: &str) -> bool {
    pattern.as_ref().is_ok_and(|pattern| pattern.is_match(text))
}

/// Whether a document is known to be one of Cluster API's, with no Secret beside it in a `List`.
pub fn is_quotable(document: &str) -> bool {
    static OF_CLUSTER_API: LazyLock<Result<Regex, regex::Error>> =
        LazyLock::new(|| Regex::new(r"apiVersion\W+[a-z.]*cluster\.x-k8s\.io/"));
    static SECRET: LazyLock<Result<Regex, regex::Error>> =
        LazyLock::new(|| Regex::new(r#"kind["':\s]+Secret\b|(?-u:\b)(data|stringData)["'\s]*:"#));
    has(&OF_CLUSTER_API, document) && !has(&SECRET, document)
}

/// Whether the text has one of the fields in which a bootstrap config keeps files and credentials.
pub fn has_credentials(text: &str) -> bool {
    static FIELD: LazyLock<Result<Regex, regex::Error>> =
        LazyLock::new(|| Regex::new(r"(?-u:\b)(content|passwd|password|token|tlsBootstrapToken)(?-u:\b)"));
    has(&FIELD, text)
}

/// The API server's message about a Secret, without the stretch in which it quotes anything.
pub fn without_quotations(message: &str) -> String {
    let Some((before, rest)) = message.split_once(['"', '\'']) else { return message.to_owned() };
    format!("{before}(not shown){}", rest.rsplit_once(['"', '\'']).map_or("", |(_, after)| after))
}
