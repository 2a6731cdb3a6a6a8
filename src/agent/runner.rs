//! The steps of a run, and how it ends.

use super::history::History;
use super::outcome::total_usage;
use super::shape::Shape;
use super::{End, ModelRequest, Offer, Outcome, RunOptions, StopReason, Turn};
use crate::host::{BoxFuture, Signal, Work, boxed, done, either, mapped, unless};
use crate::toolbox::Toolbox;
use crate::{Array, Error, Json, Result, Text, object, text};

pub(super) struct Run<'a> {
    pub toolbox: &'a dyn Toolbox,
    pub options: &'a RunOptions,
    closing: &'a Signal,
    pub history: History,
    pub offer: Offer,
    text: Text,
    usage: Json,

    steps: usize,
    /// How the last turn ended, unless the model has more to say.
    answered: Option<StopReason>,
    pub results: Array,
    pub pending: Array,
}

/// Runs the loop over `toolbox`. It fails with `closed` once `closing` fires.
pub(crate) fn run<'a>(
    toolbox: &'a dyn Toolbox,
    closing: &'a Signal,
    input: Json,
    options: &'a RunOptions,
) -> BoxFuture<'a, Result<Outcome>> {
    boxed(async move {
        let mut run = Run {
            toolbox,
            options,
            closing,
            history: History::default(),
            offer: Offer::default(),
            text: Text::default(),
            usage: Json::default(),
            steps: 0,
            answered: None,
            results: Array::new(),
            pending: Array::new(),
        };
        run.history.read(input)?;
        let ended = run.drive().await;
        run.conclude(ended).map(Outcome)
    })
}

impl Run<'_> {
    pub fn is_stopped(&self) -> bool {
        self.options.signal.has_fired() || self.closing.has_fired()
    }

    pub fn stopped(&self) -> BoxFuture<'static, ()> {
        either(self.closing.fired(), self.options.signal.fired())
    }

    /// Gives nothing if the run is stopped first.
    pub fn wait<'w>(&self, work: Work<'w>) -> Work<'w> {
        if self.is_stopped() {
            return done(Ok(Json::default()));
        }
        mapped(unless(self.stopped(), work), |outcome| outcome.unwrap_or(Ok(Json::default())))
    }

    pub fn emit(&self, kind: &str, key: &str, value: Json) {
        self.tell(object! { "type": kind, key: value });
    }

    pub fn tell(&self, event: Json) {
        if let Some(listener) = &self.options.on_event {
            listener.tell(event);
        }
    }

    pub fn warn(&self, message: Text) {
        self.toolbox.options().on_warning.tell(message);
    }

    /// Gives the name of the reason to stop.
    fn drive(&mut self) -> Work<'_> {
        boxed(async move {
            let (mut names, mut listed) = (self.options.tools.clone(), Json::default());
            if names.is_null() || !names.is_empty() {
                listed = self.wait(self.toolbox.tools()).await?;
            }
            if let Some(filter) = &self.options.filter
                && !self.is_stopped()
            {
                names = self.wait(filter.ask(listed.clone())).await?;
            }
            if !self.is_stopped() {
                self.make_offer(&listed, &names);
                self.history.prompt_if_needed();
            }
            loop {
                self.run_calls().await?;
                if let Some(reason) = self.reason_to_stop() {
                    return Ok(reason.as_str().into());
                }
                let conversation = self.history.for_model(self.options.system.clone(), &self.offer);
                let request = ModelRequest::new(conversation, self.toolbox.options(), self.options.on_event.clone());
                let turn = unless(self.stopped(), self.options.model.respond(&request)).await.transpose()?;
                self.take_turn(turn, &request);
            }
        })
    }

    fn reason_to_stop(&self) -> Option<StopReason> {
        match self.answered {
            None if self.is_stopped() => Some(StopReason::Aborted),
            None if !self.pending.is_empty() => Some(StopReason::NeedsApproval),
            None if self.steps >= self.options.max_steps => Some(StopReason::MaxSteps),
            answered => answered,
        }
    }

    /// The tools are fixed for the run, as prompt caches and signed thinking depend on them.
    fn make_offer(&mut self, listed: &Json, names: &Json) {
        let mut tools = Array::new();
        for (definition, _) in &self.options.local_tools {
            tools.push(definition);
        }
        for tool in listed.items() {
            if names.is_null() || names.includes(tool.written("name")) {
                tools.push(tool);
            }
        }
        let tools = Json::from(tools);
        let found = tools.each(|tool| tool.get("name"));
        for name in names.items() {
            if !found.includes(name.to_text()) {
                self.warn(text!("`tools` names \"{}\", which no server offers.", name));
            }
        }
        self.offer = Offer::of(&tools, self.options.model.schema_rules());
        self.offer.warn(&self.toolbox.options().on_warning);
    }

    /// Records a turn, or what was said of one before the run was stopped.
    fn take_turn(&mut self, turn: Option<Turn>, request: &ModelRequest) {
        let is_whole = turn.is_some();
        let turn = request.reconciled(turn.unwrap_or_default());
        self.text = turn.text();
        self.history.add_turn(&turn, &self.offer);
        if is_whole {
            let usage = total_usage(&turn.get("usage"), &Json::default());
            self.usage = total_usage(&self.usage, &usage);
            self.steps += 1;
            self.emit("step", "usage", usage);
            self.answered = match turn.end() {
                End::Done if turn.calls().is_empty() => Some(StopReason::Done),
                End::Length => Some(StopReason::Length),
                End::Refusal => Some(StopReason::Refusal),
                End::Done | End::Unfinished => None,
            };
        }
    }

    fn conclude(&mut self, ended: Result<Json>) -> Result<Json> {
        let (messages, results) = (self.history.take_messages(), Json::from(std::mem::take(&mut self.results)));
        let ended = match ended {
            Ok(reason) if reason.is(StopReason::Aborted.as_str()) && !self.options.signal.has_fired() => {
                Err(Error::closed())
            }
            ended => ended,
        };
        let reason = ended.map_err(|error| error.with("messages", &messages).with("toolResults", &results))?;
        let outcome = object! {
            "text": &self.text,
            "messages": messages,
            "stopReason": reason,
            "usage": total_usage(&self.usage, &Json::default()),
            "steps": self.steps,
            "toolResults": results,
            "pending": std::mem::take(&mut self.pending),
        };
        self.emit("done", "result", outcome.clone());
        Ok(outcome)
    }
}
