//! The tools with which teams ship a job: real Helm 3 and Helm 4, and a server-side apply. None of them uses force.
#![allow(dead_code, reason = "each test tier uses its own part of this module")]

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::server::{Namespace, exported};
use crate::support::{Output, Run};

const RELEASE: &str = "shop";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Helm3,
    Helm4,
    ServerSideApply,
}

pub struct Shipper<'a> {
    pub tool: Tool,
    pub namespace: &'a Namespace,
}

impl Shipper<'_> {
    pub fn release(&self, manifest: &Value) -> Output {
        self.release_with(manifest, &[])
    }

    /// The first release over a job that the plugin has created.
    pub fn adopt(&self, manifest: &Value) -> Output {
        self.release_with(manifest, if self.tool == Tool::ServerSideApply { &[] } else { &["--take-ownership"] })
    }

    /// The manifest as a pipeline has it before the release.
    pub fn render(&self, manifest: &Value) -> String {
        if self.tool == Tool::ServerSideApply {
            return manifest.to_string();
        }
        self.helm(["template", RELEASE]).arg(self.chart(manifest)).output().success().stdout.clone()
    }

    /// `preview` of what [`Self::render`] gives.
    pub fn preview(&self, manifest: &Value, fail_on: &str) -> Output {
        self.namespace.plugin(["preview", "-f-", "--fail-on", fail_on]).stdin(self.render(manifest)).output()
    }

    pub fn uninstall(&self) {
        self.helm(["uninstall", RELEASE]).output().success();
    }

    fn release_with(&self, manifest: &Value, flags: &[&str]) -> Output {
        if self.tool == Tool::ServerSideApply {
            let apply = self.namespace.kubectl(["apply", "--server-side", "--validate=false", "-f-"]);
            return apply.stdin(manifest.to_string()).output();
        }
        let upgrade = self.helm(["upgrade", "--install", "--disable-openapi-validation", RELEASE]);
        upgrade.arg(self.chart(manifest)).args(flags).output()
    }

    fn helm<const N: usize>(&self, args: [&str; N]) -> Run {
        let program = exported(if self.tool == Tool::Helm3 { "TEST_HELM_3" } else { "TEST_HELM_4" });
        let home = self.namespace.kubeconfig.with_file_name("helm");
        Run::new(program).env("HOME", home).arg("--kubeconfig").arg(&self.namespace.kubeconfig).args(args)
    }

    /// A chart has more in it than its job.
    fn chart(&self, manifest: &Value) -> PathBuf {
        let folder = self.namespace.kubeconfig.with_file_name("chart");
        fs::create_dir_all(folder.join("templates")).expect("the scratch folder is writable");
        let files = [
            ("Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}".to_owned()),
            ("templates/job.yaml", serde_yaml::to_string(manifest).expect("a manifest can be written as YAML")),
            (
                "templates/settings.yaml",
                "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: shop-settings\n".to_owned(),
            ),
            ("templates/optional.yaml", "# Switched off in the values.\n".to_owned()),
        ];
        for (name, text) in files {
            fs::write(folder.join(name), text).expect("the scratch folder is writable");
        }
        folder
    }
}
