//! The service accounts of Cluster API and its providers, wherever they are installed.

const NAMES: [&str; 6] = [
    "capi-manager",
    "capi-kubeadm-control-plane-manager",
    "capi-kubeadm-bootstrap-manager",
    "capa-controller-manager",
    "rke2-control-plane-manager",
    "k0smotron-controller-manager",
];
/// clusterctl, the operator and Rancher each choose different namespaces, but all have this suffix.
const NAMESPACE_SUFFIX: &str = "-system";
const OTHER_NAMESPACE: &str = "k0smotron";

pub fn is_controller(user: &str) -> bool {
    let account = user.strip_prefix("system:serviceaccount:").and_then(|account| account.split_once(':'));
    account.is_some_and(|(namespace, name)| {
        is_controller_name(name) && (namespace.ends_with(NAMESPACE_SUFFIX) || namespace == OTHER_NAMESPACE)
    })
}

pub fn is_controller_name(service_account: &str) -> bool {
    NAMES.contains(&service_account)
}

/// [`is_controller`] as a regular expression, for `matchConditions`.
pub fn pattern() -> String {
    format!("^system:serviceaccount:([^:]*{NAMESPACE_SUFFIX}|{OTHER_NAMESPACE}):({})$", NAMES.join("|"))
}

/// [`is_controller_name`] as a regular expression for a whole user name.
pub fn pattern_in_any_namespace() -> String {
    format!("^system:serviceaccount:[^:]*:({})$", NAMES.join("|"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pattern_and_the_function_agree() {
        let pattern = regex::Regex::new(&pattern()).unwrap();
        for (account, expected) in [
            ("capa-system:capa-controller-manager", true),
            ("cattle-capi-system:capi-manager", true),
            ("k0smotron:k0smotron-controller-manager", true),
            ("k0smotron:rke2-control-plane-manager", true),
            ("k0smotron:default", false),
            ("my-k0smotron:capi-manager", false),
            ("system:capi-manager", false),
            ("capa-system-test:capa-controller-manager", false),
            ("capi-system:capi-manager-2", false),
            ("capi-system:my-capi-manager", false),
            ("a:b-system:capi-manager", false),
        ] {
            let user = format!("system:serviceaccount:{account}");
            assert_eq!((is_controller(&user), pattern.is_match(&user)), (expected, expected), "{user}");
            let user = format!("oidc:{user}");
            assert!(!is_controller(&user) && !pattern.is_match(&user), "{user}");
        }
    }
}
