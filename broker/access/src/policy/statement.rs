//! One statement of a policy, compiled.

use super::action::{ActionSet, actions_matching};
use super::condition::Condition;
use super::error::{PolicyError, check_limit, malformed};
use super::json::Json;
use super::key::Facts;
use super::pattern::{Syntax, Template};
use super::principal::{Principal, Reach};

pub const MAX_ACTIONS: usize = 7;
const MAX_PRINCIPALS: usize = 50;
const MAX_CONDITIONS: usize = 10;
const ELEMENTS: [&str; 9] =
    ["Sid", "Effect", "Principal", "NotPrincipal", "Action", "NotAction", "Resource", "NotResource", "Condition"];

/// What a policy is attached to.
#[derive(Clone, Copy, PartialEq)]
pub enum Holder {
    Queue,
    Identity,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub denies: bool,
    actions: ActionSet,
    principals: Listed<Principal>,
    resources: Listed<Template>,
    conditions: Vec<Condition>,
}

/// An element such as `Resource`, or its `Not` form.
#[derive(Clone, Debug)]
struct Listed<T> {
    items: Vec<T>,
    negated: bool,
}

impl<T> Listed<T> {
    fn everything() -> Self {
        Self { items: Vec::new(), negated: true }
    }

    fn only(items: Vec<T>) -> Self {
        Self { items, negated: false }
    }

    fn parse(
        statement: &Json,
        name: &str,
        parse: impl Fn(&Json) -> Result<Vec<T>, PolicyError>,
    ) -> Result<Option<Self>, PolicyError> {
        let (element, negated) = match (statement.get(name), statement.get(&format!("Not{name}"))) {
            (None, None) => return Ok(None),
            (Some(element), None) => (element, false),
            (None, Some(element)) => (element, true),
            (Some(_), Some(_)) => return Err(malformed(format!("{name} and Not{name} cannot both be given"))),
        };
        if element.items().is_empty() {
            return Err(malformed(format!("the list of {}s is empty", name.to_lowercase())));
        }
        Ok(Some(Self { items: parse(element)?, negated }))
    }
}

impl Statement {
    pub fn parse(json: &Json, holder: Holder, variables: bool) -> Result<Self, PolicyError> {
        json.check_fields("a statement", &ELEMENTS)?;
        json.get("Sid").map(|sid| sid.text("Sid")).transpose()?;
        let denies = match json.get("Effect") {
            Some(Json::Text(effect)) if effect == "Allow" => false,
            Some(Json::Text(effect)) if effect == "Deny" => true,
            _ => return Err(malformed("Effect must be \"Allow\" or \"Deny\"")),
        };

        let actions = Listed::parse(json, "Action", |list| list.parse_each("an action", actions_matching))?
            .ok_or_else(|| malformed("Action is missing"))?;
        let action_count = actions.items.len();
        let listed = ActionSet::of(actions.items.into_iter().flatten());
        let actions = if actions.negated { listed.complement() } else { listed };

        let principals = match (Listed::parse(json, "Principal", Principal::parse_all)?, holder) {
            (Some(principals), Holder::Queue) => principals,
            (None, Holder::Queue) if denies => return Err(malformed("a Deny needs a Principal")),
            (None, Holder::Queue) => Listed::only(Vec::new()),
            (Some(_), Holder::Identity) => return Err(malformed("an identity policy cannot have a Principal")),
            (None, Holder::Identity) => Listed::everything(),
        };

        let resource = |text: &str| Template::parse(text, Syntax { wildcards: true, variables });
        let resources = match Listed::parse(json, "Resource", |list| list.parse_each("a resource", resource))? {
            Some(resources) => resources,
            // A queue's policy is only ever asked about that queue.
            None if holder == Holder::Queue => Listed::everything(),
            None => return Err(malformed("Resource is missing")),
        };

        let conditions =
            json.get("Condition").map_or(Ok(Vec::new()), |block| Condition::parse_block(block, variables))?;
        if holder == Holder::Queue {
            check_limit("actions in a statement", action_count, MAX_ACTIONS)?;
            check_limit("principals in a statement", principals.items.len(), MAX_PRINCIPALS)?;
            check_limit("conditions in a statement", conditions.len(), MAX_CONDITIONS)?;
        }
        Ok(Self { denies, actions, principals, resources, conditions })
    }

    /// Whether the statement applies, and if so how closely it names the caller. The cheapest tests come first.
    pub fn reach(&self, facts: Facts<'_>) -> Reach {
        if !self.actions.contains(facts.request.action) {
            return Reach::None;
        }
        let listed = self.principals.items.iter().map(|principal| principal.reach(facts.caller)).max();
        let reach = match (listed.unwrap_or(Reach::None), self.principals.negated) {
            (listed, false) => listed,
            (Reach::None, true) => Reach::Caller,
            // Excepting an account from a Deny excepts its root alone, and not its users.
            (Reach::Account, true) if self.denies => Reach::Caller,
            (_, true) => Reach::None,
        };
        let applies = reach != Reach::None
            && self.covers_resource(facts)
            && self.conditions.iter().all(|condition| condition.holds(facts));
        if applies { reach } else { Reach::None }
    }

    fn covers_resource(&self, facts: Facts<'_>) -> bool {
        let covers = |template: &Template| template.passes(facts, |arn| arn.matches(facts.request.resource_arn));
        self.resources.items.iter().any(covers) != self.resources.negated
    }
}
