use super::immutable_field::cannot_be;
use super::{Case, Rule};
use crate::change::{Action, Operation};
use crate::facts::Asked;
use crate::finding::{Finding, Report, Weight};
use crate::object::{FieldPath, Json, Object, defaults, diff, kind, marks};

pub static RULE: Rule = Rule {
    id: "immutable-template",
    summary: "Refuses any change to an AWSMachineTemplate's machine spec, field by field.",
    doc: "\
Everything under `spec.template.spec` is locked, as it is upstream, so no override lifts this rule. To change
machines, copy the template under a new name and point the control plane or MachineDeployment at the copy.

Admitted: `spec.template.metadata`; `instanceMetadataOptions` going from absent to set; a default that appears
with a newer CRD; and the topology controller's probe, a dry-run with `topology.cluster.x-k8s.io/dry-run`.",
    hooks: &[(Operation::Update, &[&kind::AWS_MACHINE_TEMPLATE])],
    change: Some(judge),
    ..Rule::BASE
};

const MACHINE_SPEC: &str = "spec.template.spec";
const WAY_OUT: &str =
    " Copy the template under a new name, and point the control plane or MachineDeployment at the copy.";

fn judge(case: &Case<'_>, report: Report<'_>) -> Asked {
    let Action::Update { old, new } = case.change.action else { return Ok(()) };
    if case.change.dry_run && new.annotation(marks::TOPOLOGY_DRY_RUN).is_some() {
        return Ok(());
    }
    let mut way_out = Some(WAY_OUT);
    let root = FieldPath::of_keys(MACHINE_SPEC.split('.'));
    diff::changed_leaves(&root, &old.json, &new.json, &mut |path, was, now| {
        let field = path.to_string();
        if !(was.is_blank() && may_appear(old, &field, now)) {
            let (change, way_out) = (cannot_be(was, now), way_out.take().unwrap_or_default());
            let text = format!("{change}: machines are replaced only when they get another template.{way_out}");
            report(Finding::at(field, text).weighing(Weight::Firm));
        }
    });
    Ok(())
}

fn may_appear(old: &Object, field: &str, now: &Json) -> bool {
    let by_exception = match (field.trim_start_matches(MACHINE_SPEC), now.text()) {
        // The default of CAPA 2.10.0 alone.
        (".hostAffinity", "host") => true,
        (".cloudInit.secureSecretsBackend", "secrets-manager") => old.is_v1beta1(),
        (inner, _) => {
            inner.starts_with(".instanceMetadataOptions")
                && old.at(MACHINE_SPEC).get("instanceMetadataOptions").is_null()
        }
    };
    by_exception || defaults::would_fill(old, field, now)
}
