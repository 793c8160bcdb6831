//! How a `scheduler` command puts a config back.

use super::input::Objects;
use crate::analysis::controller::Controller;
use crate::analysis::hazard::HazardKind;
use crate::analysis::plan::Step;
use crate::base::error::Result;
use crate::cli::args::writing::Writing;
use crate::cli::{Context, Exit, attempts};
use crate::report;
use crate::snapshot::View;
use crate::terminal::{Format, Verbatim};
use crate::write::{Repair, WriteMode};
use crate::yunikorn::rewrite::RewriteRequest;
use crate::yunikorn::stored::VersionSource;
use crate::yunikorn::{Version, encoding};

impl Objects {
    /// On a cluster this is a repair. For manifests it prints the ConfigMap as it would become.
    pub async fn rewrite(
        mut self,
        context: &Context,
        request: RewriteRequest<'_>,
        writing: &Writing,
        output: Option<Format>,
    ) -> Result<Exit> {
        if self.source.cluster().is_none() {
            return self.print_rewritten(context, request, output).await;
        }
        let unasked = if request.text.is_some() { self.scheduler().await?.live.err() } else { None };
        let controller = self.controller;
        let subject = &self.subject;
        let repair = Repair {
            plan: &|view| controller.plan_rewrite(view, subject, request),
            diagnose: &|view| controller.diagnose(view, subject),
            watches: controller.watches(subject),
            undoes: None,
        };
        let mut engine = writing.engine(context, &self.source, output.is_some());
        if request.text.is_some() && engine.options.extent == WriteMode::WriteAndWatch {
            if let Some(why) = &unasked {
                context
                    .printer
                    .warn(&format!("the scheduler cannot be asked, so it will not be seen to load the text: {why}"));
            }
            let hazards = self.source.read(repair.plan).await?.hazards;
            if unasked.is_some() || hazards.iter().any(|hazard| hazard.kind == HazardKind::SchedulerDeadlock) {
                engine.options.extent = WriteMode::Write;
            }
        }
        let attempt = engine.run(&mut self.source, &repair).await?;
        attempts::finish(context, &engine, &[attempt], output.as_ref())
    }

    async fn print_rewritten(
        mut self,
        context: &Context,
        request: RewriteRequest<'_>,
        output: Option<Format>,
    ) -> Result<Exit> {
        self.source.refuse_if_masked()?;
        let mut scheduler = self.scheduler().await?;
        if matches!(scheduler.basis, VersionSource::Assumed(_)) {
            self.controller.version = Some(assume_reader(context, request.encoding));
            scheduler = self.scheduler().await?;
        }
        let plan = self.source.read(|view: &View| self.controller.plan_rewrite(view, &self.subject, request)).await?;
        context.printer.page_on_stderr(&report::plan::page(
            &context.audience(None),
            &plan,
            report::plan::Commands::Hidden,
        ));
        if !plan.refusals.is_empty() {
            return Ok(Exit::Found);
        }
        let unchanged = || scheduler.config_maps.objects.get(&scheduler.merged.layers.intended()?.slot.tier).cloned();
        let result = plan.steps.first().map_or_else(unchanged, Step::result);
        let Some(object) = result else { return Ok(Exit::Found) };
        let mut manifest = object.value().clone();
        if let Some(fields) = manifest.as_object_mut() {
            fields.retain(|_, section| section.as_object().is_none_or(|keys| !keys.is_empty()));
        }
        if self.lack_namespace {
            json_patch::merge(&mut manifest, &serde_json::json!({"metadata": {"namespace": null}}));
        }
        print_manifest(context, &manifest, output)
    }
}

/// A manifest is written for no cluster in particular, so it is judged for a release that can read it.
pub fn assume_reader(context: &Context, encoding: Option<encoding::Encoding>) -> Version {
    let version = if encoding.is_none_or(|encoding| encoding.is_read_by(Version::CURRENT)) {
        Version::CURRENT
    } else {
        Version::V1_4
    };
    let readers = encoding.map(|encoding| format!(" The {encoding} encoding is read by {}.", encoding.readers()));
    context.printer.status(&format!(
        "Checked for YuniKorn {version}; --scheduler-version names another release.{}",
        readers.unwrap_or_default()
    ));
    version
}

pub fn print_manifest(context: &Context, manifest: &serde_json::Value, output: Option<Format>) -> Result<Exit> {
    context.printer.document(&output.unwrap_or(Format::Yaml), &Verbatim(manifest)).map(|()| Exit::Fine)
}
