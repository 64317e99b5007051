//! The promises, on seeded random objects.

use std::collections::HashSet;

use capi_guard::testing::{Json, Shape, patch, reader};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use testbed::fixtures::{Edit, Fixture, collection_of, object};

use crate::admission::{Answer, Request, create, delete, update};

/// Lets the repair through, whatever else is wrong.
const ONLY_REPAIRS: &str =
    "rules: {immutable-field: off, provisioned-subnet: off, invalid-value: off, network-layout: off}";

const EXEMPT_USERS: [&str; 5] = [
    testbed::CAPI,
    "system:serviceaccount:cattle-capi-system:capa-controller-manager",
    "system:serviceaccount:kube-system:generic-garbage-collector",
    "system:serviceaccount:kube-system:namespace-controller",
    "system:kube-controller-manager",
];

fn any_json() -> impl Strategy<Value = Value> {
    let words = select(&["", "a", "subnet-0a", "10.0.0.0/16", "::/0", "é\n\"$(x)'", "disabled"][..]);
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (-1..2).prop_map(Value::from),
        words.prop_map(Value::from)
    ];
    let keys = || select(&["id", "name", "kind", "cidrBlock", "a/b", "~", "~1", "", "0"][..]);
    leaf.prop_recursive(3, 16, 4, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::from),
            btree_map(keys(), inner, 0..4).prop_map(Value::from_iter),
        ]
    })
}

fn pointers(value: &Value, at: String, found: &mut Vec<String>) {
    let keys =
        value.as_object().into_iter().flatten().map(|(key, child)| (key.replace('~', "~0").replace('/', "~1"), child));
    let indexes = value.as_array().into_iter().flatten().enumerate().map(|(index, child)| (index.to_string(), child));
    keys.chain(indexes).for_each(|(step, child)| pointers(child, format!("{at}/{step}"), found));
    found.push(at);
}

/// A fixture's old and new object, with any JSON put in a few places of each.
fn damaged_pair() -> impl Strategy<Value = [Value; 2]> {
    let pair = |fixture: Fixture| [fixture.old().unwrap_or(fixture.requested()), fixture.requested()];
    let pairs: Vec<_> = Fixture::all().into_iter().map(pair).collect();
    (select(pairs), vec((0..2_usize, any::<Index>(), any_json()), 0..6)).prop_map(|(mut pair, edits)| {
        for (side, place, value) in edits {
            let mut places = Vec::new();
            ["spec", "metadata"].iter().for_each(|key| pointers(&pair[side][key], format!("/{key}"), &mut places));
            *pair[side].pointer_mut(place.get::<String>(&places)).unwrap() = value;
        }
        pair
    })
}

/// Few values, so that entries often match each other.
fn subnet() -> impl Strategy<Value = Value> {
    let field = |key: &'static str, values: &'static [&'static str]| {
        proptest::option::of(select(values).prop_map(move |value| (key, Value::from(value))))
    };
    let fields = [
        field("id", &["", "a", "b", "c", "subnet-1", "subnet-2"]),
        field("resourceID", &["", "subnet-1", "subnet-2", "subnet-3"]),
        field("cidrBlock", &["", "10.0.0.0/24", "10.0.1.0/24", "10.0.2.0/24", "10.0.0.0/23"]),
        field("availabilityZone", &["eu-west-1a", "eu-west-1b", "us-east-1a"]),
        field("routeTableId", &["", "rtb-1"]),
        field("unknown/~field", &["", "x", "y"]),
    ];
    (fields, any::<bool>()).prop_map(|(fields, public)| {
        fields.into_iter().flatten().chain([("isPublic", public.into())]).collect::<Value>()
    })
}

fn aws_cluster() -> impl Strategy<Value = Value> {
    let vpc = select(
        &["null", "{id: ''}", "{id: vpc-1, tags: {a/b~: c}}", "{id: vpc-2, cidrBlock: 10.0.0.0/16, unknown: x}"][..],
    );
    (vpc, vec(subnet(), 0..5)).prop_map(|(vpc, subnets)| {
        let mut cluster = object("new-aws-cluster").as_v1beta1().with(&format!("spec: {{network: {{vpc: {vpc}}}}}"));
        *subnets_of(&mut cluster) = subnets.into();
        cluster
    })
}

/// An AWSCluster, or an AWSManagedControlPlane that is built or not, as `variant` says.
fn as_variant(aws_cluster: &Value, variant: usize) -> Value {
    let plane = "{apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: AWSManagedControlPlane}";
    let built = "spec: {controlPlaneEndpoint: {host: a, port: 1}}";
    [plane, built].iter().take(variant).fold(aws_cluster.clone(), |object, patch| object.with(patch))
}

/// Two objects of one kind that has a network.
fn networks() -> impl Strategy<Value = [Value; 2]> {
    ([aws_cluster(), aws_cluster()], 0..3_usize).prop_map(|(pair, variant)| pair.map(|one| as_variant(&one, variant)))
}

#[test]
fn the_fixtures_hold_an_update_of_every_kind_whose_updates_are_hooked() {
    let updated: HashSet<_> =
        Fixture::all().iter().filter_map(|fixture| Some(collection_of(&fixture.old()?))).collect();
    let hooks = json!(capi_guard::testing::hooks());
    // `changes` and `own_objects` test dropped counts and the hooks that fail open, except for a MachinePool's lock.
    let closed = hooks.as_array().unwrap().iter().filter(|hook| hook["failsOpen"] == false);
    let closed = closed.filter(|hook| hook["name"] != "dropped-replicas.capi-guard.dev");
    // `gates` tests the hook that only a policy with gates registers.
    let closed = closed.filter(|hook| !hook["name"].as_str().unwrap().starts_with("gate"));
    let rules = closed.flat_map(|hook| hook["rules"].as_array().unwrap());
    let updates = rules.filter(|rule| rule["operations"].as_array().unwrap().contains(&json!("UPDATE")));
    let hooked: HashSet<_> =
        updates.map(|rule| rule["resources"][0].as_str().unwrap()).chain(["machinepools"]).collect();
    assert_eq!(hooked.len(), updated.len());
    for plural in hooked {
        assert!(updated.iter().any(|path| path.ends_with(&format!("/{plural}"))), "{plural}");
    }
}

fn subnets_of(cluster: &mut Value) -> &mut Value {
    &mut cluster["spec"]["network"]["subnets"]
}

fn shared_ids(cluster: &Value) -> usize {
    let subnets = cluster["spec"]["network"]["subnets"].as_array().unwrap();
    let repeats = |key| {
        let ids: Vec<_> =
            subnets.iter().filter_map(|subnet| subnet[key].as_str()).filter(|id| !id.is_empty()).collect();
        ids.len() - ids.into_iter().collect::<HashSet<&str>>().len()
    };
    repeats("id") + repeats("resourceID")
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn an_unchanged_update_passes([old, _] in damaged_pair(), [network, _] in networks()) {
        for stored in [old, network] {
            update(&stored, &stored).without_api().send().admitted().stores(&stored);
        }
    }

    #[test]
    fn a_controller_is_never_refused_or_patched([old, new] in damaged_pair(), user in select(&EXEMPT_USERS[..])) {
        for request in [update(&old, &new), create(&new)] {
            request.by(user).without_api().send().admitted().stores(&new);
        }
    }

    #[test]
    fn a_terminating_object_can_be_edited([old, new] in damaged_pair()) {
        let request = update(&old.terminating(), &new).under("rules: {finalizer-removal: off}");
        request.without_api().send().admitted().stores(&new);
    }

    #[test]
    fn no_refused_update_makes_a_tool_recreate_more_than_a_template([old, new] in damaged_pair()) {
        for answer in [update(&old, &new).mutate(), update(&old, &new).validate()] {
            let code = if old["kind"] == "AWSMachineTemplate" { 422 } else { 403 };
            prop_assert!(answer.is_allowed() || answer.response["status"]["code"] == code);
            answer.hides("is immutable").hides("immutable field");
        }
    }

    #[test]
    fn mutate_refuses_with_all_that_validate_would([old, new] in damaged_pair()) {
        let [first, second] = [Request::mutate, Request::validate].map(|hook| hook(&update(&old, &new).under("rules: {kept-value: off, required-annotation: off}")));
        prop_assert_eq!(first.message(), second.message());
    }

    #[test]
    fn warn_mode_warns_of_what_deny_does([old, new] in damaged_pair(), networks in networks()) {
        // Filled annotations are left out, since deny says nothing of them.
        for request in [update(&old, &new), create(&new), update(&networks[0], &networks[1])] {
            let [denied, warned] = ["deny", "warn"].map(|mode| request.clone().under(&format!("{{mode: {mode}, annotations: []}}")).send());
            prop_assert!(warned.is_allowed() && warned.response["patch"].is_null());
            // Warnings have a budget, past which they are only counted.
            if !warned.text().contains("more finding") {
                let predicted: HashSet<_> = warned.warned_of().into_iter().collect();
                prop_assert_eq!(predicted, denied.refusals().into_iter().chain(denied.warned_of()).collect());
            }
        }
    }

    #[test]
    fn any_json_gets_an_answer_of_whole_lines([old, new] in damaged_pair(), anything in any_json()) {
        let wholly = [update(&old, &new).set("object", anything.clone()), delete(&old).set("oldObject", anything)];
        for request in [update(&old, &new), create(&new), delete(&old)].into_iter().chain(wholly) {
            let answer = request.among(&[&old, &new]).send();
            prop_assert_eq!(answer.is_allowed(), answer.refusals().is_empty());
            prop_assert_eq!(answer.warned_of().len(), answer.warnings.concat().matches("[capi-guard/").count());
            prop_assert!(!answer.warnings.concat().contains('\n'));
        }
    }

    #[test]
    fn a_repair_fills_only_blanks_of_known_fields_in_one_pass([old, new] in networks()) {
        let repaired = update(&old, &new).under(ONLY_REPAIRS).mutate().object;
        for operation in json_patch::diff(&new, &repaired).iter() {
            let path = operation.path().as_str();
            let is_whole_list = subnets_of(&mut new.clone()) == &json!([]) && path.contains("/subnets/");
            let was_blank = new.pointer(path).is_none_or(|was| *was == "" || *was == false);
            prop_assert!(was_blank && (is_whole_list || !path.contains("unknown")), "{path}");
        }
        prop_assert_eq!(&repaired["spec"]["network"]["vpc"]["unknown"], &new["spec"]["network"]["vpc"]["unknown"]);
        prop_assert!(shared_ids(&repaired) <= shared_ids(&new).max(shared_ids(&old)));
        if shared_ids(&old) == 0 {
            update(&old, &repaired).under(ONLY_REPAIRS).mutate().admitted().stores(&repaired);
        }
    }

    #[test]
    fn a_patch_turns_one_value_into_the_other(mut from in any_json(), to in any_json()) {
        let [before, after] = [&from, &to].map(|value| serde_json::from_value::<Json>(value.clone()).unwrap());
        json_patch::patch(&mut from, &patch::between(&before, &after)).unwrap();
        prop_assert_eq!(from, to);
    }

    #[test]
    fn reordering_subnets_never_changes_a_verdict([old, new] in networks(), turns in [0..5_usize, 0..5]) {
        let reordered = |cluster: &Value, turn: usize| {
            let mut cluster = cluster.clone();
            let subnets = subnets_of(&mut cluster).as_array_mut().unwrap();
            subnets.reverse();
            let length = subnets.len();
            subnets.rotate_left(turn.min(length));
            cluster
        };
        let rules = |answer: Answer| answer.refusals().iter().map(|(rule, _)| (*rule).to_owned()).collect::<HashSet<_>>();
        let requests = [update(&old, &new), update(&reordered(&old, turns[0]), &reordered(&new, turns[1]))];
        prop_assert_eq!(rules(requests[0].send()), rules(requests[1].send()));
        prop_assert_eq!(rules(requests[0].validate()), rules(requests[1].validate()));
        update(&old, &reordered(&old, turns[0])).send().admitted();
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1_000, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_reader_reads_what_was_written(value in any_json()) {
        prop_assert_eq!(reader::read(value.to_string().as_bytes(), Shape::Whole).unwrap().to_value(), value);
    }

    #[test]
    fn skimming_jumps_to_the_end_of_what_is_ignored(words in vec("[\\\\\"{}\\[\\]aé]{0,70}", 1..4), inner in any_json()) {
        for ignored in [json!([words, inner]), json!({words[0].clone(): {"a": words}, "b": inner})] {
            let only_after = Shape::Only(&[("then", Shape::Whole)]);
            let text = json!({"skipped": ignored, "then": words}).to_string();
            prop_assert_eq!(reader::read(text.as_bytes(), only_after).unwrap().to_value(), json!({"then": words}));
            let cut = json!({"skipped": ignored}).to_string().into_bytes();
            prop_assert!(reader::read(&cut[..cut.len() - 2], only_after).is_err());
        }
    }
}
