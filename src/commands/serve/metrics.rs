//! Prometheus metrics. Every label's values are a fixed set; none comes from a request.

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::Timestamp;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

use super::log_queue;
use super::summary::Summary;
use crate::admission::engine::{Outcome, Stage};
use crate::io::lookup::Index;

type Labels<const N: usize> = [(&'static str, &'static str); N];

pub struct Metrics {
    registry: Registry,
    reviews: Family<Labels<4>, Counter>,
    durations: Family<Labels<1>, Histogram>,
    findings: Family<Labels<2>, Counter>,
    exemptions: Family<Labels<1>, Counter>,
    overrides: Family<Labels<1>, Counter>,
    overrides_set: Family<Labels<1>, Counter>,
    protection_removals: Counter,
    rejections: Family<Labels<1>, Counter>,
    reload_errors: Family<Labels<1>, Counter>,
    reload_ok: Family<Labels<1>, Gauge>,
    last_reload: Family<Labels<1>, Gauge>,
    lookup_errors: Counter,
    dropped_lines: Counter,
    pub certificate_expiry: Gauge,
    pub hooks_registered: Gauge,
    pub lease_ok: Gauge,
    /// The two below are read from this at each scrape.
    pub index: OnceLock<Arc<Index>>,
    index_synced: Family<Labels<1>, Gauge>,
    index_fallbacks: Counter,
}

fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

impl Default for Metrics {
    fn default() -> Self {
        let mut registry = Registry::with_prefix("capi_guard");
        let histogram: fn() -> Histogram = || Histogram::new(exponential_buckets(0.0001, 3.0, 11));
        let durations = Family::new_with_constructor(histogram);
        registry.register("review_duration_seconds", "Time to answer a review", durations.clone());
        let r = &mut registry;
        Self {
            dropped_lines: add(
                r,
                "log_lines_dropped",
                "Log lines that were dropped because standard error was blocked",
            ),
            reviews: add(r, "reviews", "Reviews answered"),
            durations,
            findings: add(r, "findings", "Findings, by what became of them"),
            exemptions: add(r, "exemptions", "Reviews that had an exemption"),
            overrides: add(r, "overrides", "Reviews that an override allowed"),
            overrides_set: add(r, "overrides_set", "Admitted requests that set an override"),
            protection_removals: add(r, "protection_removals", "Admitted requests that removed a Cluster's protection"),
            rejections: add(r, "rejections", "Requests and connections that were rejected before a review"),
            reload_errors: add(r, "reload_errors", "Changed files that could not be used"),
            reload_ok: add(r, "reload_ok", "Whether the files on disk are the ones in use"),
            last_reload: add(r, "last_reload_timestamp_seconds", "When the files in use were loaded"),
            lookup_errors: add(r, "lookup_errors", "Lookups that failed or timed out"),
            certificate_expiry: add(r, "certificate_expiry_timestamp_seconds", "When the serving certificate ends"),
            hooks_registered: add(r, "hooks_registered", "Whether the ValidatingWebhookConfiguration exists"),
            lease_ok: add(r, "lease_ok", "Whether claims can be written"),
            index: OnceLock::new(),
            index_synced: add(r, "index_synced", "Whether a watch keeps the index of a kind up to date"),
            index_fallbacks: add(r, "index_fallbacks", "Lookups that used a list because the index was not up to date"),
            registry,
        }
    }
}

impl Metrics {
    pub fn count_review(&self, stage: Stage, review: &Summary, took: Duration) {
        let hook = ("hook", if stage == Stage::Mutate { "mutate" } else { "validate" });
        let decision = if review.is_probe {
            "probed"
        } else if review.dry_run {
            "dry-run"
        } else {
            review.outcome.map_or("admitted", Outcome::name)
        };
        let kind = review.kind.unwrap_or("other");
        let labels = [hook, ("kind", kind), ("operation", review.operation.name()), ("decision", decision)];
        self.reviews.get_or_create(&labels).inc();
        self.durations.get_or_create(&[hook]).observe(took.as_secs_f64());
        self.lookup_errors.inc_by(review.failed_lookups.len() as u64);
        if review.dry_run {
            return;
        }
        self.protection_removals.inc_by(review.events.removes_protection.into());
        for set in &review.events.overrides_set {
            self.overrides_set.get_or_create(&[("rule", set.rule)]).inc();
        }
        for group in &review.verdict.groups {
            let rule = ("rule", group.rule);
            self.findings.get_or_create(&[rule, ("level", group.outcome.name())]).inc_by(group.count as u64);
            if group.outcome == Outcome::Overridden {
                self.overrides.get_or_create(&[rule]).inc();
            }
        }
        if let Some(exemption) = review.verdict.exemption {
            self.exemptions.get_or_create(&[("exemption", exemption.name())]).inc();
        }
    }

    pub fn rejected(&self, reason: &'static str) {
        self.rejections.get_or_create(&[("reason", reason)]).inc();
    }

    pub fn loaded(&self, files: &'static str, ok: bool) {
        let labels = [("files", files)];
        self.reload_ok.get_or_create(&labels).set(ok.into());
        self.reload_errors.get_or_create(&labels).inc_by((!ok).into());
        if ok {
            self.last_reload.get_or_create(&labels).set(Timestamp::now().as_second());
        }
    }

    pub fn encode(&self) -> String {
        self.dropped_lines.inner().store(log_queue::dropped_lines(), Ordering::Relaxed);
        if let Some(index) = self.index.get() {
            self.index_fallbacks.inner().store(index.fallbacks(), Ordering::Relaxed);
            self.index_synced.clear();
            for (kind, is_synced) in index.synced() {
                self.index_synced.get_or_create(&[("kind", kind)]).set(is_synced.into());
            }
        }
        let mut text = String::new();
        // Writing to a String cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}
