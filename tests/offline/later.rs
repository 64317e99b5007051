//! Values that the API server stores, and that fail later.

use serde_json::Value;
use testbed::fixtures::{Edit, object};

use crate::admission::{Answer, create, edit, update};
use crate::check::findings;
use crate::plan::{World, bootstrapped, with_a_group};

fn send(world: &World, kind: &str, patch: &str) -> Answer {
    edit(world.get(kind), patch).among(&world.all()).under("rules: {change-notice: off}").send()
}

fn checked(old: &World, new: &World) -> Vec<String> {
    findings(&old.check(new, "-o json"))
}

fn template(spec: &str) -> Value {
    object("template").with(&format!("spec: {{template: {{spec: {spec}}}}}"))
}

fn with_launch_template(group: &Value, spec: &str) -> Value {
    group.with(&format!("spec: {{instanceType: null, awsLaunchTemplate: {spec}}}"))
}

#[test]
fn an_instance_gets_one_set_of_checks_wherever_its_settings_are() {
    let expect = |answer: Answer, level: &str, field: String| match level {
        "refused" => answer.refused("invalid-value", &field),
        "warned" => answer.warned("invalid-value", &field),
        _ => answer.admitted(),
    };
    for (spec, field, in_template, in_launch_template) in [
        ("{marketType: OnDemand, spotMarketOptions: {}}", "marketType", "refused", "refused"),
        ("{marketType: CapacityBlock}", "marketType", "warned", "refused"),
        ("{capacityReservationId: cr-1, spotMarketOptions: {}}", "capacityReservationId", "refused", "warned"),
        (
            "{capacityReservationId: cr-1, capacityReservationPreference: Open}",
            "capacityReservationPreference",
            "refused",
            "warned",
        ),
        ("{rootVolume: {size: 20, type: io2}}", "rootVolume.type", "warned", "warned"),
        ("{rootVolume: {size: 20, type: gp2, throughput: 200}}", "rootVolume.throughput", "warned", "warned"),
        ("{nonRootVolumes: [{size: 20}]}", "nonRootVolumes[0].deviceName", "warned", "warned"),
        (
            "{instanceMetadataOptions: {instanceMetadataTags: enabled}}",
            "instanceMetadataOptions.instanceMetadataTags",
            "warned",
            "warned",
        ),
        ("{spotMarketOptions: {maxPrice: ''}}", "spotMarketOptions.maxPrice", "", "warned"),
        (
            "{instanceMetadataOptions: {httpProtocolIpv6: enabled}}",
            "instanceMetadataOptions.httpProtocolIpv6",
            "",
            "warned",
        ),
        ("{privateDnsName: {}}", "privateDnsName", "", "warned"),
        ("{marketType: Spot}", "marketType", "", "warned"),
        ("{marketType: Spot, spotMarketOptions: {}, rootVolume: {size: 20, type: gp3, throughput: 200}}", "", "", ""),
    ] {
        expect(create(&template(spec)).send(), in_template, format!("spec.template.spec.{field}"));
        for group in [object("machine-pool"), World::of("eks").get("AWSManagedMachinePool").clone()] {
            let answer = create(&with_launch_template(&group, spec)).send();
            expect(answer, in_launch_template, format!("spec.awsLaunchTemplate.{field}"));
        }
    }
    create(&template("{additionalTags: {Name: a}}"))
        .send()
        .warned("invalid-value", "spec.template.spec.additionalTags.Name");
    create(&template("{placementGroupPartition: 1}"))
        .send()
        .warned("invalid-value", "spec.template.spec.placementGroupPartition");
    create(&object("machine-pool").with("spec: {additionalTags: {Name: a}}")).send().admitted();
}

#[test]
fn a_stored_flaw_stops_no_other_edit() {
    let flawed = with_launch_template(&object("machine-pool"), "{marketType: OnDemand, spotMarketOptions: {}}");
    edit(&flawed, "spec: {maxSize: 99}").send().admitted();
    let copied = World::of("cluster")
        .with("MachineDeployment", "spec: {selector: {matchLabels: {cluster.x-k8s.io/deployment-name: other}}}");
    send(&copied, "MachineDeployment", "spec: {replicas: 0}").admitted();
    let misplaced =
        World::of("cluster").with("MachineDeployment", "spec: {template: {spec: {failureDomain: eu-west-1a}}}");
    send(&misplaced, "MachineDeployment", "spec: {template: {spec: {version: v1.33.5}}}").admitted();
}

#[test]
fn spot_options_that_come_or_go_need_their_market_type() {
    const SPOT: &str = "spec.awsLaunchTemplate.spotMarketOptions";
    let world = with_a_group().with("AWSMachinePool", "spec: {awsLaunchTemplate: {instanceType: m5.large}}");
    let spot = world.with("AWSMachinePool", "spec: {awsLaunchTemplate: {spotMarketOptions: {}}}");
    for (old, new) in [(&world, &spot), (&spot, &world)] {
        assert_eq!(checked(old, new), [format!("warning invalid-value {SPOT}")]);
    }
    assert!(checked(&world, &spot.with("AWSMachinePool", "spec: {awsLaunchTemplate: {marketType: Spot}}")).is_empty());
    let stored = world.with("AWSMachinePool", "spec: {awsLaunchTemplate: {marketType: OnDemand}}");
    send(&stored, "AWSMachinePool", "spec: {awsLaunchTemplate: {spotMarketOptions: {}}}")
        .refused("invalid-value", "spec.awsLaunchTemplate.marketType");

    let mixed = "spec: {mixedInstancesPolicy: {overrides: [{instanceType: m5.large}]}}";
    send(&world, "AWSMachinePool", mixed).warned("invalid-value", "spec.mixedInstancesPolicy");
    create(&world.get("AWSMachinePool").with(mixed)).send().admitted();
    create(&spot.get("AWSMachinePool").with(mixed)).send().refused("invalid-value", SPOT);
}

#[test]
fn a_pools_zones_must_be_in_the_region_and_have_subnets() {
    const DOMAIN: &str = "spec.template.spec.failureDomain";
    let subnets = "spec: {network: {subnets: [{id: a, availabilityZone: us-east-1a}]}}";
    let (world, listed) = (with_a_group(), with_a_group().with("AWSCluster", subnets));
    let in_zone = |world, zone: &str| {
        send(world, "MachineDeployment", &format!("spec: {{template: {{spec: {{failureDomain: {zone}}}}}}}"))
    };
    for zone in ["us-east-1", "use1-az1", "us-east-10a", "eu-west-1a"] {
        in_zone(&world, zone).refused("part-mismatch", DOMAIN);
    }
    for zone in ["us-east-1b", "us-east-1-bos-1a", "us-east-1-wl1-bos-wlz-1"] {
        in_zone(&world, zone).admitted();
    }
    in_zone(&listed, "us-east-1a").admitted();
    in_zone(&listed, "us-east-1b").warned("part-mismatch", DOMAIN).says("lists no subnet");
    let elsewhere =
        world.with("MachineDeployment", "spec: {template: {spec: {infrastructureRef: {kind: OtherMachineTemplate}}}}");
    in_zone(&elsewhere, "rack-1").admitted();
    let early = world.without("AWSCluster");
    in_zone(&early, "eu-west-1a").admitted();

    send(&world, "AWSMachinePool", "spec: {availabilityZones: [us-east-1a, us-east-1]}")
        .refused("part-mismatch", "spec.availabilityZones[1]");
    send(&world, "AWSMachinePool", "spec: {availabilityZones: [us-east-1], subnets: [{id: a}]}")
        .warned("part-mismatch", "spec.availabilityZones[0]");
}

#[test]
fn a_copy_of_a_pool_needs_its_own_selector() {
    let selecting = |name: &str| {
        object("deployment").with(&format!("{{metadata: {{name: api}}, spec: {{selector: {{matchLabels: {{cluster.x-k8s.io/deployment-name: {name}}}}}}}}}"))
    };
    create(&selecting("api")).send().admitted();
    create(&selecting("web"))
        .without_api()
        .send()
        .refused("part-mismatch", r#"spec.selector.matchLabels["cluster.x-k8s.io/deployment-name"]"#);
}

#[test]
fn a_count_must_suit_etcd_and_the_group() {
    let world = World::of("cluster");
    send(&world, "KubeadmControlPlane", "spec: {replicas: 4}").refused("part-mismatch", "spec.replicas");
    let external = "spec: {kubeadmConfigSpec: {clusterConfiguration: {etcd: {external: {endpoints: [a]}}}}}";
    send(&world.with("KubeadmControlPlane", external), "KubeadmControlPlane", "spec: {replicas: 4}").admitted();

    let eks = World::of("eks");
    let (larger, roomier) = ("spec: {replicas: 6}", "spec: {scaling: {maxSize: 6}}");
    assert_eq!(checked(&eks, &eks.with("MachinePool", larger)), ["warning part-mismatch spec.replicas"]);
    let smaller = eks.with("AWSManagedMachinePool", "spec: {scaling: {maxSize: 1}}");
    assert_eq!(checked(&eks, &smaller), ["warning part-mismatch spec.scaling.maxSize"]);
    assert!(checked(&eks, &eks.with("MachinePool", larger).with("AWSManagedMachinePool", roomier)).is_empty());
    let managed =
        eks.with("MachinePool", "metadata: {annotations: {cluster.x-k8s.io/replicas-managed-by: autoscaler}}");
    assert!(checked(&managed, &managed.with("MachinePool", larger)).is_empty());
    let scaling = edit(eks.get("MachinePool"), larger).among(&eks.all());
    assert_eq!(scaling.queries(), []);
}

#[test]
fn the_load_balancer_must_serve_the_api_port() {
    let classic = World::of("cluster");
    let nlb = classic.with("AWSCluster", "spec: {controlPlaneLoadBalancer: {loadBalancerType: nlb}}");
    let on_443 = |world: &World| world.with("Cluster", "spec: {clusterNetwork: {apiServerPort: 443}}");
    assert!(checked(&World(Vec::new()), &on_443(&classic)).is_empty());
    assert_eq!(checked(&World(Vec::new()), &on_443(&nlb)), ["warning part-mismatch spec.clusterNetwork.apiServerPort"]);
    let bound = "spec: {kubeadmConfigSpec: {initConfiguration: {localAPIEndpoint: {bindPort: 443}}}}";
    send(&classic, "KubeadmControlPlane", bound)
        .warned("part-mismatch", "spec.kubeadmConfigSpec.initConfiguration.localAPIEndpoint.bindPort");

    let rule = |rule: &str| {
        send(&nlb, "AWSCluster", &format!("spec: {{controlPlaneLoadBalancer: {{ingressRules: [{rule}]}}}}"))
    };
    rule("{protocol: tcp, fromPort: 22, toPort: 22}")
        .warned("part-mismatch", "spec.controlPlaneLoadBalancer.ingressRules");
    rule("{protocol: tcp, fromPort: 22, toPort: 22}, {protocol: tcp, fromPort: 6000, toPort: 7000}").admitted();
    rule("{protocol: '-1', fromPort: 0, toPort: 0}").admitted();
}

#[test]
fn a_setting_ends_with_its_kubernetes_version() {
    let flags = |list: &str| {
        format!("spec: {{kubeadmConfigSpec: {{clusterConfiguration: {{apiServer: {{extraArgs: {list}}}}}}}}}")
    };
    let old = World::of("cluster").without("MachineDeployment").with("KubeadmControlPlane", "spec: {version: v1.32.8}");
    for (list, item) in [
        ("[{name: cloud-provider, value: external}]", "[name=cloud-provider]"),
        ("{cloud-provider: external}", ".cloud-provider"),
    ] {
        let flagged = old.with("KubeadmControlPlane", &flags(list));
        let field = format!("spec.kubeadmConfigSpec.clusterConfiguration.apiServer.extraArgs{item}");
        send(&flagged, "KubeadmControlPlane", "spec: {version: v1.32.9}").admitted();
        send(&flagged, "KubeadmControlPlane", "spec: {version: v1.33.4}").refused("part-mismatch", &field);
        let mended = old.with("KubeadmControlPlane", "spec: {version: v1.33.4}");
        update(flagged.get("KubeadmControlPlane"), mended.get("KubeadmControlPlane"))
            .under("rules: {change-notice: off}")
            .send()
            .admitted();
    }

    let kubelet = "spec: {template: {spec: {joinConfiguration: {nodeRegistration: {kubeletExtraArgs: [{name: cloud-config, value: a}]}}}}}";
    let upgrade = "spec: {template: {spec: {version: v1.34.0}}}";
    let world = bootstrapped().with("KubeadmControlPlane", "spec: {version: v1.34.0}");
    send(&world.with("KubeadmConfigTemplate", kubelet), "MachineDeployment", upgrade)
        .refused("part-mismatch", "spec.template.spec.version")
        .says("in KubeadmConfigTemplate standard");
    send(&world.with("MachineDeployment", upgrade), "KubeadmConfigTemplate", kubelet).refused(
        "part-mismatch",
        "spec.template.spec.joinConfiguration.nodeRegistration.kubeletExtraArgs[name=cloud-config]",
    );

    let eks = World::of("eks");
    let unstated = eks.with("AWSManagedMachinePool", "spec: {amiType: null}");
    assert_eq!(checked(&World(Vec::new()), &unstated), ["warning part-mismatch spec.amiType"]);
    assert!(checked(&World(Vec::new()), &eks).is_empty());
    // A group that runs keeps its version while the control plane moves on.
    let at =
        |version: &str| unstated.with("MachinePool", &format!("spec: {{template: {{spec: {{version: {version}}}}}}}"));
    assert!(checked(&at("v1.31.0"), &at("v1.32.0")).is_empty());
    assert_eq!(checked(&at("v1.32.0"), &at("v1.33.0")), ["warning part-mismatch spec.template.spec.version"]);
}

#[test]
fn a_lock_out_is_told() {
    let (world, plane) = (World::of("eks"), "AWSManagedControlPlane");
    let private = "spec: {endpointAccess: {public: false, private: true}}";
    assert_eq!(checked(&world, &world.with(plane, private)), ["warning invalid-value spec.endpointAccess.public"]);
    let own_vpc = world.with(plane, "spec: {network: {vpc: {id: vpc-1}}}");
    assert!(checked(&own_vpc, &own_vpc.with(plane, private)).is_empty());
    for (key, is_alias) in
        [("alias/shop", true), ("arn:aws:kms:us-east-1:1:alias/shop", true), ("arn:aws:kms:us-east-1:1:key/1", false)]
    {
        let answer =
            send(&world, plane, &format!("spec: {{encryptionConfig: {{provider: '{key}', resources: [secrets]}}}}"));
        if is_alias {
            answer.refused("invalid-value", "spec.encryptionConfig.provider")
        } else {
            answer.admitted()
        };
    }
    for (block, addon) in [("vpcCni", "vpc-cni"), ("kubeProxy", "kube-proxy")] {
        let off = format!("spec: {{{block}: {{disable: true}}}}");
        assert_eq!(checked(&world, &world.with(plane, &off)), [format!("warning invalid-value spec.{block}.disable")]);
        assert_eq!(world.effects(&world.with(plane, &off)), [format!("destroy addon/{addon} null")]);
    }
}

#[test]
fn a_new_private_subnet_needs_a_public_one_in_its_zone() {
    let with = |subnets: &str| {
        let world = World::of("cluster").with("AWSCluster", &format!("spec: {{network: {{subnets: [{subnets}]}}}}"));
        checked(&World(Vec::new()), &world)
    };
    let (private, warning) = ("{id: a, availabilityZone: us-east-1a}", ["warning network-layout spec.network.subnets"]);
    assert_eq!(with(private), warning);
    assert_eq!(with(&format!("{private}, {{id: b, availabilityZone: us-east-1b, isPublic: true}}")), warning);
    let local = "{id: c, availabilityZone: us-east-1-bos-1a}";
    assert!(with(&format!("{private}, {{id: b, availabilityZone: us-east-1a, isPublic: true}}, {local}")).is_empty());
}
