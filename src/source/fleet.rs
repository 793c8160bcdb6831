//! Follows many subjects, and judges again only those that an event or a deadline touches.
//!
//! No rule declares its deadlines. A judgement is a pure function of the snapshot and the time, so making it for a later
//! time tells how long it stands.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::Judged;
use super::follow::{Follower, Link};
use crate::analysis::controller::{Controller, Scope, Survey};
use crate::base::error::Result;
use crate::base::time::Timestamp;
use crate::snapshot::{Listing, ObjectRef, Trace, Unread, View};

const SOON: Duration = Duration::from_secs(1);
/// A judgement that is the same at two neighbours of these is taken to be so in between.
const HORIZONS: [Duration; 4] =
    [Duration::from_secs(5), Duration::from_mins(1), Duration::from_mins(12), Duration::from_hours(6)];
/// So many are looked ahead for at a time, so that no event waits for long.
const BATCH: usize = 40;
/// Lets the connections deliver between two batches.
const BREATH: Duration = Duration::from_millis(2);
const TIDYING: Duration = Duration::from_mins(1);

pub struct Fleet<'c, T> {
    follower: Follower<'c>,
    controller: &'c dyn Controller,
    scope: Scope,
    is_wanted: &'c dyn Fn(&ObjectRef) -> bool,
    judge: fn(&dyn Controller, &View, &ObjectRef) -> T,
    /// `None` until there is one, and when it is out of date.
    survey: Option<Judged<Survey>>,
    members: BTreeMap<ObjectRef, Member>,
    values: BTreeMap<ObjectRef, T>,
    link: Link,
    tidied: Instant,
}

#[derive(Default)]
struct Member {
    trace: Trace,
    /// `None` if it is to be judged at once.
    due: Option<Instant>,
}

/// A subject that has come, gone, or is judged otherwise.
pub struct Turn<T> {
    pub before: Option<T>,
    pub after: Option<T>,
}

impl<'c, T: Clone + PartialEq> Fleet<'c, T> {
    pub fn new(
        mut follower: Follower<'c>,
        controller: &'c dyn Controller,
        scope: Scope,
        is_wanted: &'c dyn Fn(&ObjectRef) -> bool,
        judge: fn(&dyn Controller, &View, &ObjectRef) -> T,
    ) -> Self {
        // A child need not have its parent's labels.
        follower.watch(controller.kinds().iter().map(|kind| Listing::new(kind, scope.namespace.as_deref())));
        follower.watch_lists_of(|view| controller.prefetch_fleet(view, &scope));
        let (survey, members, values) = Default::default();
        Self {
            follower,
            controller,
            scope,
            is_wanted,
            judge,
            survey,
            members,
            values,
            link: Link::Starting,
            tidied: Instant::now(),
        }
    }

    /// While the link is not up, they are the last that were known.
    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.values.values()
    }

    pub fn link(&self) -> &Link {
        &self.link
    }

    pub fn now(&self) -> Timestamp {
        self.follower.now()
    }

    /// Waits until a value or the link has changed, or `limit` has passed.
    pub async fn next(&mut self, limit: Duration) -> Vec<Turn<T>> {
        let (started, link, mut turns) = (Instant::now(), self.link.clone(), Vec::new());
        while turns.is_empty() && self.link == link && started.elapsed() < limit {
            self.follower.listen(self.rest().min(limit.saturating_sub(started.elapsed())), |_| {}).await;
            let failure = self.update(&mut turns).await.err();
            self.link = match (failure, self.follower.link()) {
                (Some(error), _) => Link::Lost(error.to_string()),
                (None, Link::Starting) => self.link.clone(),
                (None, Link::Up) => self.blind_spot().map_or(Link::Up, |why| Link::Lost(why.to_string())),
                (None, lost) => lost,
            };
        }
        turns
    }

    /// Why some subjects may be missing.
    fn blind_spot(&self) -> Option<&Unread> {
        self.survey.as_ref()?.value.unread.first().map(|(_, why)| why)
    }

    /// How long there is nothing to do without an event.
    fn rest(&self) -> Duration {
        if self.follower.link() != Link::Up {
            return TIDYING;
        }
        let due = self.members.values().map(|member| member.due).min();
        let pause = due.map(|due| due.map_or(SOON, |due| due.saturating_duration_since(Instant::now())));
        let least = if self.link == Link::Up { BREATH } else { SOON };
        if self.survey.is_none() { SOON } else { pause.unwrap_or(TIDYING).clamp(least, TIDYING) }
    }

    async fn update(&mut self, turns: &mut Vec<Turn<T>>) -> Result<()> {
        if self.follower.link() != Link::Up {
            return Ok(());
        }
        let mut is_surveyed = self.survey.is_some();
        if let Some(touches) = self.follower.take_changes() {
            self.members.values_mut().filter(|member| touches(&member.trace)).for_each(|member| member.due = None);
            is_surveyed = self.survey.as_ref().is_some_and(|survey| !touches(&survey.trace));
        }
        if !is_surveyed && !self.take_stock(turns).await? {
            return Ok(());
        }
        let now = Instant::now();
        let touched = self.members.iter().filter(|(_, member)| member.due.is_none());
        let due = self.members.iter().filter(|(_, member)| member.due.is_some_and(|due| due <= now));
        let is_asking = |(_, member): &(_, &Member)| self.follower.shelf_life(&member.trace).is_some();
        let (asking, others): (Vec<_>, Vec<_>) = due.partition(is_asking);
        let open = touched.chain(asking).chain(others.into_iter().take(BATCH));
        let open: Vec<_> = open.map(|(id, _)| id.clone()).collect();
        self.judge_again(open, turns).await?;
        if self.tidied.elapsed() >= TIDYING {
            let traces = self.members.values().map(|member| &member.trace);
            self.follower.keep_only(traces.chain(self.survey.iter().map(|survey| &survey.trace)));
            self.tidied = Instant::now();
        }
        Ok(())
    }

    /// Finds who belongs to the fleet, unless a list that this takes has yet to come.
    async fn take_stock(&mut self, turns: &mut Vec<Turn<T>>) -> Result<bool> {
        let earlier = self.survey.take();
        let survey = |view: &View| {
            let survey = self.controller.survey(view, &self.scope);
            view.quote_nothing();
            survey
        };
        self.follower.watch_lists_of(survey);
        if self.follower.link() != Link::Up {
            return Ok(false);
        }
        let earlier = earlier.iter().map(|earlier| &earlier.trace);
        let mut judged = self.follower.judge_each(&[()], earlier, |view, ()| survey(view)).await?.remove(0);
        let mut subjects = std::mem::take(&mut judged.value.subjects);
        subjects.retain(self.is_wanted);
        self.members.retain(|id, _| subjects.contains(id));
        let gone = self.values.extract_if(.., |id, _| !subjects.contains(id));
        turns.extend(gone.map(|(_, value)| Turn { before: Some(value), after: None }));
        for id in subjects {
            self.members.entry(id).or_default();
        }
        self.survey = Some(judged);
        Ok(true)
    }

    async fn judge_again(&mut self, open: Vec<ObjectRef>, turns: &mut Vec<Turn<T>>) -> Result<()> {
        let judge = |view: &View, id: &ObjectRef| (self.judge)(self.controller, view, id);
        let earlier = open.iter().map(|id| &self.members[id].trace);
        let all = self.follower.judge_each(&open, earlier, judge).await?;
        for (id, Judged { value, trace }) in open.into_iter().zip(all) {
            // One event is seldom the last, so looking ahead waits until there is quiet.
            let stands = if self.members[&id].due.is_none() {
                SOON
            } else {
                let most = self.follower.shelf_life(&trace).unwrap_or(Duration::MAX);
                let horizons = HORIZONS.into_iter().map(|span| span.min(most));
                let holds =
                    |span: &Duration| self.follower.foresee(*span, |view| judge(view, &id)).as_ref() == Some(&value);
                horizons.take_while(holds).last().unwrap_or(SOON)
            };
            if self.values.get(&id) != Some(&value) {
                turns.push(Turn { before: self.values.insert(id.clone(), value.clone()), after: Some(value) });
            }
            self.members.insert(id, Member { trace, due: Some(Instant::now() + stands) });
        }
        Ok(())
    }
}
