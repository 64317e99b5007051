//! What CAPA makes of the fields that several objects contribute to an Auto Scaling group or a node group.

use std::collections::HashSet;

use crate::model::kinds::record::Group;
use crate::model::kinds::record::reaction::LaunchInput::{self, Image, SecurityGroups, Tags};
use crate::model::kinds::record::reaction::Reaction::{self, Defer, Ignore, Replace, Unknown, Update};
use crate::model::object::{Json, NULL, Object, Path, Sides, path, version};
use crate::model::topology::Component;

/// What a group takes from its cluster's AWSCluster or EKS control plane.
pub const INHERITED: [(&Path, LaunchInput); 5] = [
    (path!(spec.additionalTags), Tags),
    (path!(spec.imageLookupBaseOS), Image),
    (path!(spec.imageLookupFormat), Image),
    (path!(spec.imageLookupOrg), Image),
    (path!(spec.network.securityGroupOverrides), SecurityGroups),
];

/// CAPA's defaults for an image that it looks up by name.
const LOOKUP: [(&str, &str); 3] = [
    ("imageLookupBaseOS", "ubuntu-24.04"),
    ("imageLookupFormat", "capa-ami-{{.BaseOS}}-?{{.K8sVersion}}-*"),
    ("imageLookupOrg", "819546954734"),
];

pub struct Launch<'a> {
    group: Group,
    views: Sides<View<'a>>,
}

/// The specs that a group is made from, on one side of the change.
#[derive(Clone, Copy)]
struct View<'a> {
    pool: &'a Json,
    group: &'a Json,
    holder: &'a Json,
    is_on_eks: bool,
}

impl<'a> Launch<'a> {
    /// `None` unless the pool's group is found, and is one of CAPA's.
    pub fn of(pools: Sides<&'a Component>, holders: Option<Sides<&'a Object>>) -> Option<Self> {
        let groups = pools.map(|pool| pool.machines.as_ref()).both()?;
        let group = groups.new.record().group?;
        let is_on_eks =
            group == Group::NodeGroup || holders.is_some_and(|holders| holders.new.record().eks_name.is_some());
        let holders = holders.map_or(Sides::unchanged(&NULL), |holders| holders.field(path!(spec)));
        let specs = pools.map(|pool| &pool.object).field(path!(spec)).zip(groups.field(path!(spec))).zip(holders);
        Some(Self { group, views: specs.map(|((pool, group), holder)| View { pool, group, holder, is_on_eks }) })
    }

    fn has_template(&self) -> bool {
        self.group == Group::AutoScaling || self.views.each().any(|view| !view.template().is_null())
    }

    /// The reaction to an edit of any field that goes into the input.
    pub fn reaction(&self, input: LaunchInput) -> Reaction {
        let views = self.views;
        let replaces_if =
            |differs: bool, otherwise| if differs && self.has_template() { Replace } else { Ignore(otherwise) };
        let is_upgraded =
            version::minors_ahead(views.new.version(), views.old.version()).is_some_and(|minors| minors > 0);
        match input {
            LaunchInput::Version if self.group == Group::NodeGroup && is_upgraded => Replace,
            LaunchInput::Version if !self.has_template() => Ignore("EKS follows only a higher minor version"),
            LaunchInput::Version | Image => replaces_if(views.map(View::image).differ(), "the image stays the same"),
            Tags if !self.has_template() && views.map(View::tags).differ() => Update,
            Tags => replaces_if(views.map(View::tags).differ(), "the group's tags stay the same"),
            SecurityGroups => {
                replaces_if(views.map(View::security_groups).differ(), "the security groups stay the same")
            }
            LaunchInput::Placement if self.group == Group::NodeGroup => Ignore("EKS cannot move a node group"),
            LaunchInput::Placement => match views.map(View::places) {
                places if !places.differ() => Ignore("the group's subnets stay the same"),
                Sides { old, new } if new.is_empty() || (!old.is_empty() && old.is_subset(&new)) => Update,
                _ => Unknown("AWS replaces the machines in any zone that the group leaves"),
            },
        }
    }

    pub fn on_other_bootstrap(&self) -> Reaction {
        if self.has_template() {
            Replace
        } else {
            Ignore("a node group with no launch template takes no bootstrap data")
        }
    }

    pub fn on_edited_bootstrap(&self) -> Reaction {
        match self.group {
            Group::AutoScaling => Defer("CAPA does not replace machines for new user data"),
            Group::NodeGroup => self.on_other_bootstrap(),
        }
    }
}

impl<'a> View<'a> {
    fn template(self) -> &'a Json {
        self.group.get("awsLaunchTemplate")
    }

    fn version(self) -> &'a Json {
        self.pool.field(path!(template.spec.version))
    }

    /// All that CAPA finds the image by.
    fn image(self) -> Vec<String> {
        let (ami, stated) =
            (self.template().get("ami"), |json: &'a Json| Some(json.text()).filter(|text| !text.is_empty()));
        if let Some(id) = stated(ami.get("id")) {
            return vec![id.to_owned()];
        }
        let lookup =
            LOOKUP.map(|(key, default)| (stated(self.template().get(key)).or(stated(self.holder.get(key))), default));
        if self.is_on_eks && lookup.iter().all(|(stated, _)| stated.is_none()) {
            let flavour = stated(ami.get("eksLookupType")).unwrap_or("AmazonLinux");
            return vec![flavour.to_owned(), format!("{:?}", version::major_and_minor(self.version()))];
        }
        let lookup = lookup.into_iter().map(|(stated, default)| stated.unwrap_or(default));
        lookup.chain([self.version().text().trim_start_matches('v')]).map(str::to_owned).collect()
    }

    /// The group's own tags win over its cluster's.
    fn tags(self) -> Json {
        [self.holder, self.group].into_iter().flat_map(|spec| spec.get("additionalTags").entries()).cloned().collect()
    }

    fn security_groups(self) -> (HashSet<&'a Json>, Vec<&'a str>) {
        let roles: &[&str] = if self.is_on_eks { &["node-eks-additional"] } else { &["node", "lb"] };
        let overrides =
            roles.iter().map(|role| self.holder.field(path!(network.securityGroupOverrides)).get(role).text());
        (self.template().get("additionalSecurityGroups").items().iter().collect(), overrides.collect())
    }

    /// The subnets, or else the zones with their type of subnet. Empty stands for all the cluster's private subnets.
    fn places(self) -> HashSet<(&'a Json, &'a str)> {
        let subnet_type = self.group.get("availabilityZoneSubnetType").text();
        let lists = [
            (self.group.get("subnets"), ""),
            (self.group.get("availabilityZones"), subnet_type),
            (self.pool.get("failureDomains"), subnet_type),
        ];
        let (list, subnet_type) = lists.into_iter().find(|(list, _)| !list.is_blank()).unwrap_or((&NULL, ""));
        list.items().iter().map(|place| (place, subnet_type)).collect()
    }
}
