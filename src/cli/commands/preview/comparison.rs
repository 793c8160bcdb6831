//! One object of a manifest beside the live one, and what the server would store for it.

use crate::analysis::controller::Controller;
use crate::analysis::diff::ObjectDiff;
use crate::analysis::drift::{self, Detail};
use crate::analysis::preview::{Admission, Applied};
use crate::base::error::{Error, Result};
use crate::cluster::Cluster;
use crate::compare::applied;
use crate::files::GENERATED;
use crate::secrets::is_redacted;
use crate::snapshot::{Object, ObjectRef, Unread, View};

/// One object of the manifest, and where it would be applied.
pub struct Declared {
    pub manifest: Object,
    pub target: ObjectRef,
}

pub struct Comparison {
    pub diff: ObjectDiff,
    manifest: Object,
    live: Option<Object>,
    /// The live object with the manifest applied.
    wanted: Object,
}

pub fn compare(
    view: &View,
    controllers: &[&dyn Controller],
    Declared { manifest, target }: &Declared,
    detail: Detail,
) -> Result<Comparison> {
    let live = if target.name.ends_with(GENERATED) { Ok(None) } else { view.get(target).known() };
    let Some(live) = live.map_err(|unread| Error::unread(format!("cannot read {target}: {unread}")))? else {
        if view.has_gaps() {
            return Err(Error::input(format!("{target} may be in the part of the files that could not be read")));
        }
        let wanted = applied::stored(manifest, target, None, view.now())?;
        return Ok(Comparison { diff: drift::creation(target), manifest: manifest.clone(), live: None, wanted });
    };
    if [manifest, &live].iter().any(|object| is_redacted(&object.json())) {
        return Err(Error::input(format!("{target} is from a masked snapshot, so each secret would count as changed"))
            .hint("take it with --show-secrets"));
    }
    let is_modelled = controllers.iter().any(|controller| controller.subject_of(view, &live).is_some());
    let as_written = manifest.clone();
    let manifest = if is_modelled { &applied::with_removals(manifest, &live) } else { manifest };
    let wanted = applied::stored(manifest, target, Some(&live), view.now())?;
    Ok(Comparison {
        diff: drift::preview(view, manifest, &live, detail),
        manifest: as_written,
        live: Some(live),
        wanted,
    })
}

/// The object as the server would store it, if there is a server and it will say.
pub async fn admit(cluster: Option<&Cluster>, controllers: &[&dyn Controller], comparison: &Comparison) -> Applied {
    let Comparison { live, wanted, manifest, .. } = comparison;
    let is_wanted = controllers.iter().any(|controller| controller.wants_dry_run(&wanted.id().kind));
    let (admission, object) = match cluster {
        Some(cluster) if is_wanted && !wanted.name().ends_with(GENERATED) => {
            cluster.validate(wanted, live.as_ref()).await
        }
        _ => (Admission::NotAsked(Unread::NotInFiles("dry run".to_owned())), wanted.clone()),
    };
    Applied { object, admission, manifest: manifest.clone() }
}
