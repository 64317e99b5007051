//! `check --live` and `doctor` reach a cluster as kubectl does.

use testbed::{Crds, Proxy};

use crate::start;

#[test]
#[ignore = "needs the Kubernetes binaries: run scripts/test"]
fn they_use_a_proxy_exactly_when_kubectl_does() {
    let cluster = start(Crds::Own);
    let _guard = cluster.guard("");
    let proxy = Proxy::leading_to(cluster.port());
    let (address, port) = (format!("127.0.0.1:{}", proxy.port), cluster.port());
    // 0.0.0.0 leads to loopback too, but does not count as loopback, for which the environment is ignored.
    for (host, proxy_url, environment, greeting) in [
        ("0.0.0.0", "", "HTTPS_PROXY=http://ADDRESS", "CONNECT 0.0.0.0:"),
        ("0.0.0.0", "", "https_proxy=ADDRESS NO_PROXY=,.example.com,", "CONNECT"),
        ("0.0.0.0", "", "HTTPS_PROXY=http://me:p%40ss@ADDRESS", "Basic bWU6cEBzcw=="),
        ("0.0.0.0", "", "HTTPS_PROXY=http://ADDRESS NO_PROXY=0.0.0.0:1", "CONNECT"),
        ("0.0.0.0", "", "HTTPS_PROXY=http://ADDRESS NO_PROXY=example.com,0.0.0.0/8,", ""),
        ("0.0.0.0", "", "HTTP_PROXY=http://ADDRESS", ""),
        ("127.0.0.1", "", "HTTPS_PROXY=http://ADDRESS", ""),
        ("127.0.0.1", "http://ADDRESS", "NO_PROXY='*'", "CONNECT 127.0.0.1:"),
        ("127.0.0.1", "socks5://ADDRESS", "", "socks5"),
    ] {
        let [proxy_url, environment] = [proxy_url, environment].map(|text| text.replace("ADDRESS", &address));
        let flags = format!("--server https://{host}:{port} --tls-server-name 127.0.0.1 --proxy-url '{proxy_url}'");
        cluster.sh(&format!("kubectl config set-cluster testbed {flags}")).ok();
        // Even that command may call the server, by the kubeconfig as it was.
        proxy.take_greetings();
        for command in ["kubectl get clusters", "capi-guard doctor", "capi-guard check --live -f examples/cluster.yaml"]
        {
            cluster.sh(&format!("{environment} {command}")).ok();
            let greetings = proxy.take_greetings();
            let as_expected =
                greetings.is_empty() == greeting.is_empty() && greetings.iter().all(|one| one.contains(greeting));
            assert!(as_expected, "{proxy_url} {environment} {command}: {greetings:?}");
        }
    }
    let closed = format!("http://me:secret@127.0.0.1:{}", testbed::free_port());
    cluster.sh(&format!("kubectl config set-cluster testbed --proxy-url {closed}")).ok();
    cluster.sh("capi-guard doctor").exits(2).says("through the proxy 127.0.0.1").hides("secret");
}
