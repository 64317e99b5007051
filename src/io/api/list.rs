//! Answers a query with list requests.

use std::path::Path;

use super::client::Client;
use super::error::ApiError;
use super::pages::{Pages, RequestLimiter};
use super::results::ListResults;
use super::versions::{self, Versions};
use crate::model::facts::{Answer, Query, Select};
use crate::model::object::Kind;
use crate::util::text;

pub struct Api {
    pub client: Client,
    versions: Versions,
    limiter: RequestLimiter,
}

impl Api {
    pub async fn connect(kubeconfig: Option<&Path>, context: Option<String>) -> Result<Self, ApiError> {
        let client = Client::connect(kubeconfig, context).await?;
        Ok(Self { client, versions: Versions::default(), limiter: RequestLimiter::default() })
    }

    /// The version to read a kind at, or `None` if it is not installed.
    pub async fn version_of(&self, kind: &Kind) -> Result<Option<String>, ApiError> {
        self.versions.of(&self.client, kind).await
    }

    /// Has the kind's version looked up again at its next use.
    pub fn forget_version(&self, kind: &Kind) {
        self.versions.forget(kind);
    }

    pub async fn list(&self, query: &Query) -> Result<Answer, ApiError> {
        if !can_match(query) {
            return Ok(Answer::default());
        }
        Ok(self.fill(|| ListResults::for_queries(query, [], usize::MAX)).await?.answer(query))
    }

    pub async fn list_at(&self, query: &Query, version: &str) -> Result<Answer, ApiError> {
        Ok(self.fill_at(ListResults::for_queries(query, [], usize::MAX), version).await?.answer(query))
    }

    /// Reads the list for these results. They stay empty only if the API server says that the kind is not installed.
    pub async fn fill(&self, empty: impl Fn() -> ListResults) -> Result<ListResults, ApiError> {
        let kind = &empty().listed.kind;
        let mut result = self.fill_at_stored_version(empty()).await;
        // The CRD may have changed or gone since its version was read.
        if let Err(error) = &result
            && self.versions.forget(kind)
            && error.code == Some(404)
        {
            result = self.fill_at_stored_version(empty()).await;
        }
        match result {
            Err(ApiError { code: Some(404), .. }) if versions::is_unestablished(&self.client, kind).await => {
                Ok(empty())
            }
            result => result,
        }
    }

    async fn fill_at_stored_version(&self, results: ListResults) -> Result<ListResults, ApiError> {
        match self.version_of(&results.listed.kind).await? {
            Some(version) => self.fill_at(results, &version).await,
            None => Ok(results),
        }
    }

    async fn fill_at(&self, mut results: ListResults, version: &str) -> Result<ListResults, ApiError> {
        let listed = results.listed.clone();
        let mut pages = Pages::new(&self.client, &self.limiter, &listed, version, results.first_page_size());
        loop {
            let unread = pages.next(|object| results.take(object)).await?;
            if !results.end_page(unread)? {
                return Ok(results);
            }
        }
    }
}

/// Whether any object could match. Names come from requests and go into URLs, so an invalid one is never sent.
pub fn can_match(query: &Query) -> bool {
    let blank_or_name = |text: &str| text.is_empty() || text::is_name(text);
    let selectable = match &query.select.on_server() {
        Select::Named(name) => text::is_name(name),
        Select::InCluster(name) | Select::InControlPlane(name) => text::is_name(name) && name.len() <= 63,
        _ => true,
    };
    selectable
        && text::is_name(&query.kind.plural)
        && blank_or_name(&query.kind.group)
        && blank_or_name(&query.namespace)
}
