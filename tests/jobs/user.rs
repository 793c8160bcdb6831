//! Somebody who runs actions on the job with `--yes`, and what must come of them.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::job::Job;
use crate::support::Output;

pub struct User<'a> {
    job: &'a Job,
    kubeconfig: PathBuf,
}

impl<'a> User<'a> {
    pub fn administrator(job: &'a Job) -> Self {
        Self { job, kubeconfig: job.namespace.kubeconfig.clone() }
    }

    /// Has `bluegreen-read` and one more of the shipped roles, in the job's namespace only.
    pub fn with_role(job: &'a Job, role: &str) -> Self {
        // Scenarios run side by side, and only on the server's side may two of them apply the same new object.
        job.kubectl(&["apply", "--server-side", "--validate=false", "--filename=docs/rbac"]);
        let kubeconfig = job.namespace.service_account(role, &json!([]));
        let account = format!("--serviceaccount={}:{role}", job.namespace.name);
        for bound in ["bluegreen-read", role] {
            let name = format!("{bound}-for-{role}");
            job.kubectl(&["create", "rolebinding", &name, "--clusterrole", bound, &account]);
        }
        Self { job, kubeconfig }
    }

    pub fn run(&self, verb: &str, flags: &[&str]) -> Output {
        self.job.namespace.plugin_as(&self.kubeconfig, [verb, &self.job.object]).args(flags).output()
    }

    /// Rehearses the job's manifest as it is now.
    pub fn rehearse(&self, flags: &[&str]) -> Output {
        let args = ["rehearse", "--yes", "-f", &self.job.save_manifest()];
        self.job.namespace.plugin_as(&self.kubeconfig, args).args(flags).output()
    }

    /// The action must reach its goal. Gives its plan.
    #[track_caller]
    pub fn act(&self, verb: &str, flags: &[&str]) -> Value {
        let output = self.run(verb, &[flags, &["--yes", "-ojson"]].concat());
        let plan = output.success().json()["plans"][0].take();
        assert_eq!(plan["outcome"], "done", "{output}");
        plan
    }

    /// The action must stop at `hazard`, with nothing written.
    #[track_caller]
    pub fn expect_hazard(&self, verb: &str, flags: &[&str], hazard: &str) {
        let output = self.attempt(verb, flags);
        let hazards = output.expect_status(2).json()["plans"][0]["hazards"].take();
        let is_named = hazards.as_array().into_iter().flatten().any(|found| found["id"] == hazard);
        assert!(is_named, "{verb} should have the hazard {hazard}\n{output}");
    }

    /// The action must be refused, with nothing written.
    #[track_caller]
    pub fn expect_refusal(&self, verb: &str, flags: &[&str]) {
        let output = self.attempt(verb, flags);
        let plan = output.expect_status(1).json()["plans"][0].take();
        assert!(plan["outcome"] == "refused" && !plan["refusals"][0].is_null(), "{verb} should be refused\n{output}");
    }

    #[track_caller]
    fn attempt(&self, verb: &str, flags: &[&str]) -> Output {
        let before = self.generations();
        let output = self.run(verb, &[flags, &["--yes", "--no-wait", "-ojson"]].concat());
        assert_eq!(self.generations(), before, "{verb} should have written nothing\n{output}");
        output
    }

    /// Changes with any edit of a spec, and with any new snapshot.
    fn generations(&self) -> String {
        let kinds = "flinkbluegreendeployments,flinkdeployments,flinkstatesnapshots";
        let columns = "-ocustom-columns=NAME:.metadata.name,GENERATION:.metadata.generation";
        self.job.kubectl(&["get", kinds, columns]).stdout
    }
}
