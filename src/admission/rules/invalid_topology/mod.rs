mod flaw;
mod inspector;
mod request;
mod variables;

use super::{Hook, Rule, webhook};
use crate::model::kinds::{self, families};

pub static RULE: Rule = Rule {
    id: "invalid-topology",
    summary: "Refuses a change that stops a Cluster's class from rendering, or that renders something unusable.",
    doc: "\
Cluster API stops upgrading and scaling a Cluster whose topology it cannot apply. The rule checks a Cluster, and each Cluster that
an edit of a ClusterClass or a bootstrap template reaches. It refuses a request that brings about one of these:

- A pool names a worker class that the ClusterClass does not have.
- A variable is not defined, is required and has no value, or breaks its schema. If the class discovers variables through an
  extension, any name is accepted. Rules in CEL are not evaluated.
- A patch fails, for example because the template does not have its path.
- A rendered object has a flaw that `invalid-value` or `part-mismatch` refuses. What those rules warn of is a warning here too.

In the webhook, a class or a template that does not exist is no cause, since it may not have been applied yet. For the same
reason the webhook only warns of an edit of a class that new values in its Clusters could mend. `check` sees the whole
change, and refuses that too. If a template's manifest may lack defaults that the guard does not know, a path
that it does not have only causes a warning.

The webhook makes no lookup for scaling, except to an even number of control plane machines. If a lookup fails, it says nothing.",
    hooks: &[
        Hook::create(&[kinds::CLUSTER.kind]).through(webhook::for_writes),
        Hook::update(&[kinds::CLUSTER.kind, kinds::CLUSTER_CLASS.kind, families::BOOTSTRAP_TEMPLATES.kind])
            .through(webhook::for_writes),
    ],
    reads: &[kinds::CLUSTER.kind, kinds::CLUSTER_CLASS.kind],
    change: Some(request::judge),
    left_to_validate: true,
    ..Rule::BASE
};
