//! A weekly time at which a gate is open.

use jiff::civil::{Date, Time, Weekday};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::names::Checked;
use crate::util::text::{quoted, suggestion};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Window {
    /// The days on which it starts. `None` is every day.
    days: Option<Vec<Day>>,
    #[serde(default)]
    from: Clock,
    /// If this is not after `from`, it is on the next day.
    #[serde(default)]
    to: Clock,
    #[serde(default)]
    time_zone: Zone,
}

#[derive(Clone, Copy, Debug)]
struct Day(Weekday);

#[derive(Clone, Copy, Debug, Default)]
struct Clock(Time);

#[derive(Clone, Debug)]
struct Zone(TimeZone);

impl Default for Zone {
    fn default() -> Self {
        Self(TimeZone::UTC)
    }
}

impl Window {
    pub fn zone(&self) -> &TimeZone {
        &self.time_zone.0
    }

    /// The start and the end of each opening that has not ended by `time`, for more than a week.
    pub fn openings(&self, time: Timestamp) -> impl Iterator<Item = (Timestamp, Timestamp)> {
        let today = self.zone().to_datetime(time).date();
        let dates = (-1..=14).filter_map(move |days: i32| today.checked_add(days.days()).ok());
        let is_listed =
            |date: &Date| self.days.as_ref().is_none_or(|days| days.iter().any(|day| day.0 == date.weekday()));
        // A time that summer time skips is taken an hour later, and one that it repeats at its first occurrence.
        let at = |date: Date, clock: Clock| self.zone().to_timestamp(date.to_datetime(clock.0)).ok();
        let opening = move |date: Date| {
            let last = if self.to.0 > self.from.0 { date } else { date.tomorrow().ok()? };
            at(date, self.from).zip(at(last, self.to))
        };
        dates.filter(is_listed).filter_map(opening).filter(move |(start, end)| start < end && *end > time)
    }
}

impl Checked for Day {
    fn check<E: Error>(text: &str) -> Result<Self, E> {
        const NAMES: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
        let found = NAMES.iter().zip(Weekday::Monday.cycle_forward()).find(|(name, _)| **name == text);
        found.map(|(_, day)| Self(day)).ok_or_else(|| E::unknown_variant(text, &NAMES))
    }
}

impl Checked for Clock {
    fn check<E: Error>(text: &str) -> Result<Self, E> {
        let time = if text == "24:00" { Ok(Time::midnight()) } else { Time::strptime("%H:%M", text) };
        time.map(Self).map_err(|_| E::custom(format_args!("{} is not a time of day, such as \"22:00\"", quoted(text))))
    }
}

impl Checked for Zone {
    fn check<E: Error>(text: &str) -> Result<Self, E> {
        TimeZone::get(text).ok().filter(|zone| !zone.is_unknown()).map(Self).ok_or_else(|| {
            let names: Vec<_> = jiff::tz::db().available().map(|name| name.to_string()).collect();
            let hint = suggestion(text, names.iter().map(String::as_str));
            E::custom(format_args!("{} is not a time zone, such as Europe/Berlin{hint}", quoted(text)))
        })
    }
}

macro_rules! read_as_checked {
    ($($type:ty),*) => {$(
        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                Self::read(input)
            }
        }
    )*};
}
read_as_checked!(Day, Clock, Zone);
