//! The settings of one run.

use futures::TryFutureExt;

use super::{Call, Event, Model};
use crate::client::{setting, size_setting};
use crate::host::{Handler, Listener, Reply, Shareable, Shared, Signal};
use crate::limits::{MAX_RESULT_CHARS, MAX_STEPS};
use crate::{Json, Kind, Result, Tool};

/// What to do with a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Approval {
    /// Run it.
    Allow,
    /// Tell the model that it was declined.
    Deny,
    /// End the run with [`StopReason::NeedsApproval`](super::StopReason::NeedsApproval).
    Pause,
}

/// What JavaScript's `approve` would answer.
impl From<Approval> for Json {
    fn from(approval: Approval) -> Json {
        if approval == Approval::Pause { "pause".into() } else { (approval == Approval::Allow).into() }
    }
}

/// A run's settings. `docs/loop.md` describes each, under its JavaScript name.
#[derive(Clone)]
#[must_use]
pub struct RunOptions {
    pub(crate) model: Shared<dyn Model>,
    pub(crate) system: Json,
    /// An array of the names to offer.
    pub(crate) tools: Json,
    /// Takes the array of tools, and gives such an array.
    pub(crate) filter: Option<Handler>,
    pub(crate) local_tools: Vec<(Json, Handler)>,
    pub(crate) max_steps: usize,
    pub(crate) max_result_chars: usize,
    pub(crate) parallel: bool,
    pub(crate) approve: Option<Handler>,
    pub(crate) signal: Signal,
    pub(crate) on_event: Option<Listener>,
}

impl RunOptions {
    /// The defaults, with `model`.
    pub fn new(model: impl Model) -> Self {
        Self::sharing(Shared::new(model))
    }

    pub(crate) fn sharing(model: Shared<dyn Model>) -> Self {
        RunOptions {
            model,
            system: Json::default(),
            tools: Json::default(),
            filter: None,
            local_tools: Vec::new(),
            max_steps: MAX_STEPS,
            max_result_chars: MAX_RESULT_CHARS,
            parallel: false,
            approve: None,
            signal: Signal::new(),
            on_event: None,
        }
    }

    /// Takes the settings that are plain data from an object, under their JavaScript names.
    pub fn apply(mut self, settings: &Json) -> Result<Self> {
        self.read(settings)?;
        Ok(self)
    }

    pub(crate) fn read(&mut self, settings: &Json) -> Result<()> {
        if let Some(system) = setting(settings, "system", Kind::String, "a string")? {
            self.system = system;
        }
        if let Some(tools) = setting(settings, "tools", Kind::Array, "an array of names or a function")? {
            self.tools = tools;
        }
        if let Some(parallel) = setting(settings, "parallel", Kind::Bool, "true or false")? {
            self.parallel = parallel.is_true();
        }
        self.max_steps = size_setting(settings, "maxSteps", self.max_steps)?;
        self.max_result_chars = size_setting(settings, "maxResultChars", self.max_result_chars)?;
        Ok(())
    }

    /// The system prompt.
    pub fn system(self, prompt: &str) -> Self {
        RunOptions { system: prompt.into(), ..self }
    }

    /// Offers only these of the servers' tools.
    pub fn tools<'a>(self, names: impl IntoIterator<Item = &'a str>) -> Self {
        RunOptions { tools: names.into_iter().map(Json::from).collect(), filter: None, ..self }
    }

    /// Offers only those of the servers' tools that `keep` accepts.
    pub fn filter_tools(self, keep: impl Fn(&Tool) -> bool + Shareable + 'static) -> Self {
        let filter = Handler::from_async(move |tools: Json| {
            std::future::ready(Ok(tools.items().map(Tool::from).filter(&keep).map(|tool| tool.get("name")).collect()))
        });
        RunOptions { filter: Some(filter), tools: Json::default(), ..self }
    }

    /// Offers a function beside the servers' tools. `definition` is `{ name, description, inputSchema }`, and the
    /// function gives a string, a whole tool result, or any other JSON.
    pub fn local_tool<F: Reply<Json>>(
        mut self,
        definition: Json,
        execute: impl Fn(Json) -> F + Shareable + 'static,
    ) -> Self {
        self.local_tools.push((definition, Handler::from_async(execute)));
        self
    }

    /// The most turns that the model may take.
    pub fn max_steps(self, max_steps: usize) -> Self {
        RunOptions { max_steps, ..self }
    }

    /// How much of one result's text the model sees.
    pub fn max_result_chars(self, max_result_chars: usize) -> Self {
        RunOptions { max_result_chars, ..self }
    }

    /// Runs all the calls of a turn together, and not only the read-only ones.
    pub fn parallel(self, parallel: bool) -> Self {
        RunOptions { parallel, ..self }
    }

    /// Decides on each call. Without it, tools that are marked destructive pause and the others run.
    pub fn approve<F: Reply<Approval>>(self, decide: impl Fn(Call) -> F + Shareable + 'static) -> Self {
        RunOptions { approve: Some(Handler::from_async(move |call| decide(Call(call)).map_ok(Json::from))), ..self }
    }

    /// Ends the run with [`StopReason::Aborted`](super::StopReason::Aborted) when `signal` fires.
    pub fn signal(self, signal: Signal) -> Self {
        RunOptions { signal, ..self }
    }

    /// Hears of each event.
    pub fn on_event(self, listener: impl Fn(Event) + Shareable + 'static) -> Self {
        RunOptions { on_event: Some(Listener::new(move |event: Json| listener(event.into()))), ..self }
    }
}
