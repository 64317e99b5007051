//! What the plan adds to `check --against`, and how that grows with the fleet.

use std::process::Command;
use std::time::Instant;

use testbed::Output;

use crate::median_ms;
use crate::objects::{is_written, objects};

const POOL_LABELS: &str = "  template:\n    metadata:\n      labels:\n";

pub fn time_plans() {
    let folder = tempfile::tempdir().unwrap();
    println!("{:>10}{:>14}{:>16}{:>17}", "clusters", "unchanged ms", "all updated ms", "all replaced ms");
    for size in [2_000, 20_000] {
        let fleet = (0..size).flat_map(|index| objects(&format!("c{index:05}"), &format!("n{:04}", index / 10)));
        let manifests: Vec<_> = fleet.filter(is_written).collect();
        let old = serde_saphyr::to_string_multiple(&manifests).unwrap();
        std::fs::write(folder.path().join("old.yaml"), &old).unwrap();
        let time = |new: &str, expected: &str| {
            std::fs::write(folder.path().join("new.yaml"), new).unwrap();
            let once = |()| {
                let mut check = Command::new(crate::binary());
                check.args(["check", "-f", "new.yaml", "--against", "old.yaml"]).current_dir(&folder);
                let started = Instant::now();
                Output::of(&mut check, "").ok().says(expected);
                started.elapsed()
            };
            median_ms(&mut [(); 3].map(once))
        };
        let updated = old.replace(POOL_LABELS, &format!("{POOL_LABELS}        a: b\n"));
        let replaced = old.replace("v1.33.4", "v1.33.5");
        assert_ne!(updated, old);
        let all = format!("{size} of {size} clusters change");
        let times = [time(&old, "0 warnings"), time(&updated, &all), time(&replaced, &all)];
        println!("{size:10}{:14.0}{:16.0}{:17.0}", times[0], times[1], times[2]);
    }
}
