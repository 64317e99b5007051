//! Rewrites a parsed template so that it pays for each function's arguments and each step of a `range`.
//!
//! That bounds `gotmpl`'s own functions too, whose work grows only with their arguments. The same pass makes
//! each action print its floats as Go does.

use std::sync::Arc;

use gotmpl::parse::{ActionNode, BranchNode, CommandNode, Expr, ListNode, Node, Number, PipeNode, Pos};
use gotmpl::{TemplateError, Value, ValueFunc};

use super::print::with_printed_floats;
use crate::model::topology::Rendered;
use crate::model::topology::budget::{Budget, VALUE_BYTES, check_depth};

// No template can write these names.
const PAY_FOR_VALUE: &str = "pay for value";
const PAY_FOR_STEP: &str = "pay for step";
const PRINT_FLOATS: &str = "print floats";
const NOWHERE: Pos = Pos { offset: 0, line: 0 };
/// The cost of a variable, a field or a constant, which is looked up but not copied.
const EXPRESSION_BYTES: usize = 8;

pub fn functions(budget: &Budget) -> [(String, ValueFunc); 3] {
    let [for_values, for_steps] = [budget.clone(), budget.clone()];
    let pay_for_value = move |arguments: &[Value]| {
        let value = arguments.first().unwrap_or(&Value::Nil);
        spend_on(&for_values, value, 0).map(|_| value.clone()).map_err(TemplateError::Exec)
    };
    let pay_for_step = move |arguments: &[Value]| {
        let expressions = if let [Value::Int(count)] = arguments { *count as usize } else { 0 };
        let paid = for_steps.check_time().and_then(|()| for_steps.spend(expressions * EXPRESSION_BYTES));
        paid.map(|()| Value::String("".into())).map_err(TemplateError::Exec)
    };
    let print_floats = |arguments: &[Value]| Ok(with_printed_floats(arguments.first().unwrap_or(&Value::Nil)));
    [
        (PAY_FOR_VALUE.to_owned(), Arc::new(pay_for_value)),
        (PAY_FOR_STEP.to_owned(), Arc::new(pay_for_step)),
        (PRINT_FLOATS.to_owned(), Arc::new(print_floats)),
    ]
}

/// Charges the budget for the value, and returns the amount.
pub fn spend_on(budget: &Budget, value: &Value, depth: usize) -> Rendered<usize> {
    check_depth(depth).map_err(|cause| budget.give_up(cause))?;
    let own = VALUE_BYTES + if let Value::String(text) = value { text.len() } else { 0 };
    budget.spend(own)?;
    let below = |value| spend_on(budget, value, depth + 1);
    let inside: Rendered<usize> = match value {
        Value::List(items) => items.iter().map(below).sum(),
        Value::Map(map) => {
            map.iter().map(|(key, value)| budget.spend(key.len()).and(below(value)).map(|sum| sum + key.len())).sum()
        }
        _ => Ok(0),
    };
    Ok(own + inside?)
}

pub fn instrument(tree: &mut ListNode) -> Rendered<()> {
    let mut walk = Walk::default();
    walk.list(tree)?;
    match walk.mentions {
        [true, true, true] => {
            Err(format!("its template reads {}, which the guard does not support", IP_FAMILY.join(".")))
        }
        _ => Ok(()),
    }
}

/// The keys of a builtin that Cluster API had up to v1.10. Read as a missing key, it would give a wrong rendering.
const IP_FAMILY: [&str; 3] = ["builtin", "network", "ipFamily"];

#[derive(Default)]
struct Walk {
    expressions: usize,
    mentions: [bool; IP_FAMILY.len()],
}

impl Walk {
    fn list(&mut self, list: &mut ListNode) -> Rendered<()> {
        for node in &mut list.nodes {
            self.expressions += 1;
            match node {
                Node::List(list) => self.list(list)?,
                Node::Action(action) => {
                    self.pipe(&mut action.pipe);
                    if action.pipe.decl.is_empty() {
                        action.pipe.commands.extend([call(PAY_FOR_VALUE, None), call(PRINT_FLOATS, None)]);
                    }
                }
                Node::If(branch) | Node::With(branch) => self.branch(branch)?,
                Node::Range(branch) => {
                    let before = self.expressions;
                    self.branch(branch)?;
                    let count = Expr::Number(NOWHERE, Number::Int((self.expressions - before) as i64));
                    let pipe = pipeline(call(PAY_FOR_STEP, Some(count)));
                    branch.body.nodes.insert(0, Node::Action(ActionNode { pos: NOWHERE, pipe }));
                }
                Node::Template(_) => return Err("its template has a template or block action".to_owned()),
                Node::Text(_) | Node::Define(_) | Node::Break(_) | Node::Continue(_) => {}
            }
        }
        Ok(())
    }

    fn branch(&mut self, branch: &mut BranchNode) -> Rendered<()> {
        self.pipe(&mut branch.pipe);
        self.list(&mut branch.body)?;
        branch.else_body.iter_mut().try_for_each(|body| self.list(body))
    }

    fn pipe(&mut self, pipe: &mut PipeNode) {
        for mut command in std::mem::take(&mut pipe.commands) {
            command.args.iter_mut().for_each(|argument| self.expression(argument));
            for argument in command.args.iter_mut().skip(1) {
                let unpaid = std::mem::replace(argument, Expr::Nil(NOWHERE));
                *argument = Expr::Pipe(NOWHERE, pipeline(call(PAY_FOR_VALUE, Some(unpaid))));
            }
            if !pipe.commands.is_empty() {
                pipe.commands.push(call(PAY_FOR_VALUE, None));
            }
            pipe.commands.push(command);
        }
    }

    fn expression(&mut self, expression: &mut Expr) {
        self.expressions += 1;
        match expression {
            Expr::Pipe(_, pipe) => self.pipe(pipe),
            Expr::Chain(_, inner, keys) => {
                self.expression(inner);
                keys.iter().for_each(|key| self.key(key));
            }
            Expr::Field(_, keys) | Expr::Variable(_, _, keys) => keys.iter().for_each(|key| self.key(key)),
            Expr::String(_, text) => self.key(text),
            _ => {}
        }
    }

    fn key(&mut self, key: &str) {
        self.expressions += 1;
        for (mentioned, wanted) in self.mentions.iter_mut().zip(IP_FAMILY) {
            *mentioned |= key == wanted;
        }
    }
}

fn call(function: &str, argument: Option<Expr>) -> CommandNode {
    CommandNode {
        pos: NOWHERE,
        args: [Expr::Identifier(NOWHERE, function.into())].into_iter().chain(argument).collect(),
    }
}

fn pipeline(command: CommandNode) -> PipeNode {
    PipeNode { pos: NOWHERE, decl: Vec::new(), commands: vec![command], is_assign: false }
}
