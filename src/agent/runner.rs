//! The steps of a run, and how it ends.

use super::history::History;
use super::{End, ModelRequest, Offer, Outcome, RunOptions, StopReason, Turn, Usage};
use crate::host::{BoxFuture, Lock, Signal, unless};
use crate::toolbox::Toolbox;
use crate::{Error, Json, Result, Text, object};

pub(super) struct Run<'a> {
    pub toolbox: &'a dyn Toolbox,
    pub options: &'a RunOptions,
    closing: &'a Signal,
    pub history: History,
    pub offer: Offer,
    text: Text,
    usage: Usage,
    steps: usize,
    pub results: Vec<Json>,
    pub pending: Vec<Json>,
}

/// Runs the loop over `toolbox`. It fails with `closed` once `closing` fires.
pub(crate) fn run<'a>(
    toolbox: &'a dyn Toolbox,
    closing: &'a Signal,
    input: Json,
    options: &'a RunOptions,
) -> BoxFuture<'a, Result<Outcome>> {
    Box::pin(async move {
        let mut run = Run {
            toolbox,
            options,
            closing,
            history: History::read(&input)?,
            offer: Offer::default(),
            text: Text::default(),
            usage: Usage::default(),
            steps: 0,
            results: Vec::new(),
            pending: Vec::new(),
        };
        let ended = run.drive().await;
        run.conclude(ended)
    })
}

impl<'a> Run<'a> {
    pub fn is_stopped(&self) -> bool {
        self.options.signal.has_fired() || self.closing.has_fired()
    }

    pub fn stopped(&self) -> BoxFuture<'static, ()> {
        Box::pin(futures::FutureExt::map(unless(self.closing.fired(), self.options.signal.fired()), drop))
    }

    /// Gives nothing if the run is stopped first.
    pub async fn wait(&self, work: BoxFuture<'_, Result<Json>>) -> Result<Json> {
        if self.is_stopped() {
            return Ok(Json::default());
        }
        unless(self.stopped(), work).await.unwrap_or(Ok(Json::default()))
    }

    pub fn emit(&self, event: Json) {
        if let Some(listener) = &self.options.on_event {
            listener.tell(event);
        }
    }

    pub fn warn(&self, message: &str) {
        self.toolbox.options().on_warning.tell(message);
    }

    async fn drive(&mut self) -> Result<StopReason> {
        let mut names = self.options.tools.clone();
        let wants_tools = names.is_null() || !names.is_empty();
        let listed = if wants_tools { self.wait(self.toolbox.tools()).await? } else { Json::default() };
        if let Some(filter) = self.options.filter.as_ref().filter(|_| !self.is_stopped()) {
            names = self.wait(filter.ask(listed.clone())).await?;
        }
        if !self.is_stopped() {
            self.make_offer(&listed, &names);
            self.history.prompt_if_needed();
        }
        loop {
            self.run_calls().await?;
            if self.is_stopped() {
                return Ok(StopReason::Aborted);
            }
            if !self.pending.is_empty() {
                return Ok(StopReason::NeedsApproval);
            }
            if self.steps >= self.options.max_steps {
                return Ok(StopReason::MaxSteps);
            }
            let request = self.request();
            let turn = unless(self.stopped(), self.options.model.respond(&request)).await.transpose()?;
            if let Some(reason) = self.take_turn(turn, &request) {
                return Ok(reason);
            }
        }
    }

    /// The tools are fixed for the run, as prompt caches and signed thinking depend on them.
    fn make_offer(&mut self, listed: &Json, names: &Json) {
        let is_named = |tool: &Json, name: &Json| tool.get("name").to_text() == name.to_text();
        let mut tools: Vec<Json> = self.options.local_tools.iter().map(|(definition, _)| definition.clone()).collect();
        tools.extend(listed.items().filter(|tool| names.is_null() || names.items().any(|name| is_named(tool, &name))));
        for name in names.items().filter(|name| !tools.iter().any(|tool| is_named(tool, name))) {
            self.warn(&format!("`tools` names {name}, which no server offers."));
        }
        self.offer = Offer::new(tools, self.options.model.schema_rules());
        self.offer.warnings().iter().for_each(|warning| self.warn(warning));
    }

    fn request(&mut self) -> ModelRequest<'a> {
        self.history.settle();
        let (system, messages) = self.history.for_model(&self.options.system);
        ModelRequest {
            system,
            messages,
            tools: self.offer.shown(),
            max_tokens: None,
            tool_choice: None,
            options: self.toolbox.options(),
            on_event: self.options.on_event.clone(),
            streamed: Lock::default(),
        }
    }

    /// Records a turn, or what was said of one before the run was stopped, and says whether that ends the run.
    fn take_turn(&mut self, turn: Option<Turn>, request: &ModelRequest) -> Option<StopReason> {
        self.text = request.streamed.get();
        let Some(mut turn) = turn else {
            self.history.add_turn(Turn { text: self.text.clone(), ..Turn::default() }, &self.offer);
            return Some(StopReason::Aborted);
        };
        if self.text.is_empty() {
            request.stream_text(&turn.text);
        } else if turn.text.is_empty() {
            turn.text = self.text.clone();
        }
        self.text = turn.text.clone();
        self.steps += 1;
        self.usage.add(turn.usage);
        self.emit(object! { "type": "step", "usage": turn.usage });
        let reason = match turn.end {
            End::Done => turn.calls.is_empty().then_some(StopReason::Done),
            End::Length => Some(StopReason::Length),
            End::Refusal => Some(StopReason::Refusal),
            End::Unfinished => None,
        };
        self.history.add_turn(turn, &self.offer);
        reason
    }

    fn conclude(mut self, ended: Result<StopReason>) -> Result<Outcome> {
        let (messages, results) = (self.history.messages(), Json::from(std::mem::take(&mut self.results)));
        let reason = match ended {
            Ok(StopReason::Aborted) if !self.options.signal.has_fired() => Err(Error::closed()),
            ended => ended,
        };
        let reason = reason.map_err(|error| error.with("messages", &messages).with("toolResults", &results))?;
        let outcome = object! {
            "text": &self.text,
            "messages": messages,
            "stopReason": reason.as_str(),
            "usage": self.usage,
            "steps": self.steps,
            "toolResults": results,
            "pending": std::mem::take(&mut self.pending),
        };
        self.emit(object! { "type": "done", "result": &outcome });
        Ok(Outcome(outcome))
    }
}
