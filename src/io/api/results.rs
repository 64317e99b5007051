//! Sorts the objects of one list into the answers of the queries that share it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::error::ApiError;
use super::pages::PAGE;
use crate::model::facts::{Answer, Query, Select};
use crate::model::object::Object;

/// A template or identity that is in use usually has many users, so a search for a few starts with a short page.
const SHORT_PAGE: usize = 32;

pub struct ListResults {
    /// What the API server is asked for: the one selection that is wanted, or else everything.
    pub listed: Query,
    wanted: HashMap<Select, Wanted>,
    /// How much more memory the matching objects may take, or `None` once they have exceeded the limit.
    room: Option<usize>,
    most_bytes: usize,
}

#[derive(Default)]
struct Wanted {
    enough: usize,
    answer: Answer,
}

impl ListResults {
    /// Empty results for one list. All queries must have the same kind, namespace and fields.
    pub fn for_queries<'a>(first: &'a Query, others: impl IntoIterator<Item = &'a Query>, most_bytes: usize) -> Self {
        let mut wanted: HashMap<_, Wanted> = HashMap::new();
        for query in others.into_iter().chain([first]) {
            let enough = &mut wanted.entry(query.select.clone()).or_default().enough;
            *enough = query.enough.unwrap_or(usize::MAX).max(*enough);
        }
        let select = if wanted.len() > 1 { Select::All } else { first.select.on_server() };
        Self { listed: Query { select, ..first.clone() }, wanted, room: Some(most_bytes), most_bytes }
    }

    pub fn first_page_size(&self) -> usize {
        let size = |(select, wanted): (&Select, &Wanted)| match *select == self.listed.select {
            true => wanted.enough,
            false => wanted.enough.max(SHORT_PAGE),
        };
        self.wanted.iter().map(size).max().unwrap_or(PAGE)
    }

    pub fn take(&mut self, object: Object) {
        // This is a set, since an object may name another twice.
        let is_selected = self.listed.select != Select::All && self.wanted.contains_key(&self.listed.select);
        let selects: HashSet<_> = match is_selected {
            true => [self.listed.select.clone()].into(),
            false => Select::all_for(&object).filter(|select| self.wanted.contains_key(select)).collect(),
        };
        let (object, mut is_kept) = (Arc::new(object), false);
        for select in selects {
            let Some(Wanted { enough, answer }) = self.wanted.get_mut(&select) else { continue };
            answer.total += 1;
            if answer.total <= *enough && self.room.is_some() {
                answer.objects.push(object.clone());
                is_kept = true;
            }
        }
        if is_kept {
            self.room = self.room.and_then(|room| room.checked_sub(object.json.heap_bytes()));
        }
    }

    /// Says whether the next page is needed. `unread` is how many objects are left, or `None` at the end.
    pub fn end_page(&mut self, unread: Option<usize>) -> Result<bool, ApiError> {
        if self.room.is_none() {
            return Err(ApiError::because(format!("the objects found take over {} MiB", self.most_bytes >> 20)));
        }
        let goes_on = unread.is_some() && self.wanted.values().any(|wanted| wanted.answer.total < wanted.enough);
        if let Some(all) = self.wanted.get_mut(&Select::All).filter(|_| !goes_on) {
            all.answer.total = all.answer.total.saturating_add(unread.unwrap_or_default());
        }
        Ok(goes_on)
    }

    pub fn answer(&self, query: &Query) -> Answer {
        let Some(Wanted { answer, .. }) = self.wanted.get(&query.select) else { return Answer::default() };
        let objects = answer.objects.iter().take(query.enough.unwrap_or(usize::MAX));
        Answer { objects: objects.cloned().collect(), total: answer.total, is_cached: false }
    }
}
