//! A parent's status and its children at one moment, read without any help from the plugin.

use std::fmt;

use serde_json::Value;

pub const BLUE: &str = "orders-blue";
pub const GREEN: &str = "orders-green";

pub struct View {
    pub status: Value,
    pub children: Vec<Value>,
}

impl View {
    pub fn is(&self, state: &str, job_state: &str) -> bool {
        self.is_in(state) && self.status["jobStatus"]["state"] == job_state
    }

    pub fn is_in(&self, state: &str) -> bool {
        self.status["blueGreenState"] == state
    }

    pub fn has_error(&self, text: &str) -> bool {
        self.status["error"].as_str().is_some_and(|error| error.contains(text))
    }

    pub fn has_seen_target_ready(&self) -> bool {
        self.status["deploymentReadyTimestamp"].as_str().is_some_and(|time| !time.starts_with("1970"))
    }

    /// `Null` if there is no such child.
    pub fn child(&self, name: &str) -> &Value {
        self.children.iter().find(|child| child["metadata"]["name"] == name).unwrap_or(&Value::Null)
    }

    pub fn lacks(&self, child: &str) -> bool {
        self.child(child).is_null()
    }

    pub fn job_is(&self, child: &str, state: &str) -> bool {
        self.child(child)["status"]["jobStatus"]["state"] == state
    }

    pub fn is_ready(&self, child: &str) -> bool {
        self.has_settled(child, "STABLE") && self.job_is(child, "RUNNING")
    }

    /// Older operators leave a child `UPGRADING` for good when they suspend it by cancelling its job.
    pub fn is_suspended(&self, child: &str) -> bool {
        let cancelled = self.child(child)["spec"]["job"]["state"] == "suspended" && self.job_is(child, "CANCELED");
        cancelled || self.has_settled(child, "SUSPENDED")
    }

    pub fn cannot_start(&self, child: &str) -> bool {
        self.child(child)["status"]["jobManagerDeploymentStatus"] == "ERROR"
    }

    /// Whether the parent is at rest with one child, which runs `image`.
    pub fn runs(&self, image: &str) -> bool {
        [("ACTIVE_BLUE", BLUE), ("ACTIVE_GREEN", GREEN)].into_iter().any(|(state, child)| {
            self.is(state, "RUNNING")
                && self.children.len() == 1
                && self.is_ready(child)
                && self.child(child)["spec"]["image"] == image
        })
    }

    fn has_settled(&self, child: &str, lifecycle: &str) -> bool {
        let Value::Object(child) = self.child(child) else { return false };
        child.get("status").is_some_and(|status| {
            status["lifecycleState"] == lifecycle && status["observedGeneration"] == child["metadata"]["generation"]
        })
    }
}

impl fmt::Display for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = &self.status;
        write!(f, "parent: {} {} {}", status["blueGreenState"], status["jobStatus"]["state"], status["error"])?;
        for child in &self.children {
            let (name, image, status) = (&child["metadata"]["name"], &child["spec"]["image"], &child["status"]);
            let (lifecycle, job) = (&status["lifecycleState"], &status["jobStatus"]["state"]);
            write!(f, "\n{name}: {image} {lifecycle} {job} {}", status["error"])?;
        }
        Ok(())
    }
}
