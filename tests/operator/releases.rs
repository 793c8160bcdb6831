//! After each action, the team's next release goes through with its own tool, and starts from a new savepoint.

use serde_json::{Value, json};

use crate::app::scenario;
use crate::flink::{Flink, What};
use crate::killing::killed_after_each_write;
use crate::plain;
use crate::server::Namespace;
use crate::shipping::{Shipper, Tool};
use crate::support::Output;

const ACCEPT: &str = "--accept=state-loss,state-unproven,unchecked-path";

struct Team<'a> {
    shipper: Shipper<'a>,
    flink: &'a Flink,
    manifest: Value,
    releases: u32,
}

impl<'a> Team<'a> {
    fn new(tool: Tool, namespace: &'a Namespace, flink: &'a Flink, manifest: Value) -> Self {
        let mut team = Self { shipper: Shipper { tool, namespace }, flink, manifest, releases: 0 };
        team.next_manifest();
        team.shipper.release(&team.manifest).success();
        team.wait();
        team
    }

    fn job_spec(object: &mut Value) -> &mut Value {
        if object["spec"]["template"].is_null() { &mut object["spec"] } else { &mut object["spec"]["template"]["spec"] }
    }

    fn next_manifest(&mut self) {
        self.releases += 1;
        Self::job_spec(&mut self.manifest)["image"] = format!("pipeline:{}", self.releases).into();
    }

    fn plugin(&self, args: &[&str]) -> Output {
        self.shipper.namespace.plugin(args).output()
    }

    #[track_caller]
    fn wait(&self) {
        self.plugin(&["wait", "orders", "--timeout=3m"]).success();
    }

    fn stored_job(&self) -> Value {
        let kind = self.manifest["kind"].as_str().expect("a manifest has a kind");
        Self::job_spec(&mut self.shipper.namespace.get(&format!("{kind}/orders")))["job"].take()
    }

    /// Runs an action that must start the job as often as `starts` says. A run that is killed plans again, which would hide
    /// a fault in the first plan, so under Helm 4 none is killed.
    #[track_caller]
    fn act(&self, args: &[&str], starts: usize) -> Value {
        let before = self.flink.now();
        let args = [args, &["orders", "-ojson"]].concat();
        let output = match self.shipper.tool {
            Tool::Helm4 => self.shipper.namespace.plugin(&args).arg("--yes").output(),
            Tool::Helm3 | Tool::ServerSideApply => killed_after_each_write(self.shipper.namespace, &args).0,
        };
        output.success();
        self.wait();
        assert_eq!(self.flink.since(before, What::Started).len(), starts, "{args:?}\n{output}");

        let job = self.stored_job();
        let borrowed = ["initialSavepointPath", "savepointRedeployNonce", "allowNonRestoredState"].map(|it| &job[it]);
        assert_eq!(
            json!([borrowed, job["upgradeMode"]]),
            json!([[null, null, null], "savepoint"]),
            "{args:?}\n{output}"
        );
        output.json()["plans"][0].take()
    }

    #[track_caller]
    fn release(&mut self) {
        self.next_manifest();
        self.shipper.preview(&self.manifest, "at-risk").success();
        let before = self.flink.now();
        self.shipper.release(&self.manifest).success();
        self.wait();
        let starts = self.flink.since(before, What::Started);
        assert!(starts.len() == 1 && starts[0].image == format!("pipeline:{}", self.releases), "{starts:#?}");
        self.flink.assert_restored_from_after(before);
    }

    fn take_each_action(&mut self) {
        self.shipper.preview(&self.manifest, "change").success();
        let earlier = self.shipper.namespace.kubeconfig.with_file_name("earlier.yaml");
        std::fs::write(&earlier, self.shipper.render(&self.manifest)).expect("the scratch folder is writable");
        self.release();

        self.act(&["rollback", "--state=current", "-f", &earlier.to_string_lossy()], 1);
        self.release();

        self.act(&["restart"], 1);
        let saved = self.act(&["suspend", "--savepoint"], 0)["path"].take();
        self.act(&["resume"], 1);
        self.release();

        let from = format!("--from={}", saved.as_str().expect("the path is printed"));
        self.act(&["restore", &from, "--allow-non-restored-state", ACCEPT], 1);
        assert_eq!(json!(self.flink.restore_point()), saved);
        self.release();

        self.act(&["restore", "--from=none", ACCEPT], 1);
        assert_eq!(self.flink.restore_point(), None);
        self.release();
        self.shipper.preview(&self.manifest, "change").success();
    }
}

fn ship_a_plain_job(tool: Tool) {
    plain::scenario(|site| {
        Team::new(tool, &site.namespace, &site.flink, site.application().manifest).take_each_action();
    });
}

fn ship_a_parent(tool: Tool) {
    scenario(|app| Team::new(tool, &app.namespace, &app.flink, app.manifest.clone()).take_each_action());
}

#[test]
fn helm_3_ships_a_plain_job() {
    ship_a_plain_job(Tool::Helm3);
}

#[test]
fn helm_4_ships_a_plain_job() {
    ship_a_plain_job(Tool::Helm4);
}

#[test]
fn helm_4_ships_a_parent() {
    ship_a_parent(Tool::Helm4);
}

#[test]
fn kubectl_ships_a_plain_job() {
    ship_a_plain_job(Tool::ServerSideApply);
}

#[test]
fn a_move_in_one_go_puts_the_upgrade_mode_back() {
    plain::scenario(|site| {
        let mut job = site.application();
        job.job("upgradeMode", "last-state").apply("deploy empty").until("RUNNING");
        job.manifest["metadata"]["name"] = "refunds".into();
        site.namespace.plugin(["move", "orders", "-f-", "--yes"]).stdin(job.manifest.to_string()).output().success();
        site.flink.assert_runs_with_all_state("pipeline:1");
        assert_eq!(site.namespace.get("flinkdep/orders")["spec"]["job"]["upgradeMode"], "last-state");
    });
}

#[test]
fn a_suspension_lasts_as_the_plan_says() {
    for (tool, words, state) in
        [(Tool::Helm3, "stays suspended", json!("suspended")), (Tool::Helm4, "resumes the job", Value::Null)]
    {
        plain::scenario(|site| {
            let mut team = Team::new(tool, &site.namespace, &site.flink, site.application().manifest);
            let plan = team.plugin(&["suspend", "orders", "--yes"]);
            assert!(plan.success().stdout.contains(words), "{plan}");
            team.next_manifest();
            team.shipper.release(&team.manifest).success();
            assert_eq!(team.stored_job()["state"], state);
        });
    }
}

#[test]
fn a_conflict_is_foreseen_where_there_is_one() {
    for tool in [Tool::Helm3, Tool::Helm4, Tool::ServerSideApply] {
        plain::scenario(|site| {
            let mut team = Team::new(tool, &site.namespace, &site.flink, site.application().manifest);
            site.namespace.patch("flinkdep/orders", &json!({"spec": {"image": "pipeline:by-hand"}}));
            team.wait();
            team.next_manifest();
            let preview = team.shipper.preview(&team.manifest, "stuck");
            let fails = team.shipper.release(&team.manifest).status != 0;
            assert_eq!(fails, tool != Tool::Helm3);
            assert_eq!(preview.stdout.contains("ownership-conflict"), fails, "{preview}");
        });
    }
}
