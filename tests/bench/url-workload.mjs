#!/usr/bin/env node
// A website's log as CSV, the same for the same arguments: a year of microsecond times, in the order of its visits.
// usage: node url-workload.mjs EVENTS [SEED] > events.csv
// Nearly every row is a page view, so what a visitor did is told by the URL, of which there are about 100,000.
import { pipeline } from "node:stream/promises";
import { eventCount, hex, random, skewed } from "./support/generating.mjs";

const events = eventCount();

const START = Date.UTC(2025, 0, 1) * 1000;
const SPAN = 365 * 86_400_000_000;
const USERS = Math.ceil(events / 15);
const ORIGIN = "https://shop.example";
const CAMPAIGNS = ["", "", "", "?utm_source=mail", "?utm_source=ads"];
const ADVANCE = [0.2, 0.45, 0.6];

const pick = (choices) => choices[Math.floor(random() * choices.length)];
const FUNNEL = [
  () => `/products/item-${skewed(20_000)}${pick(CAMPAIGNS)}`,
  () => "/cart",
  () => `/checkout/${pick(["address", "payment"])}`,
  () => "/thank-you",
];
const ELSEWHERE = [
  () => "/",
  () => `/category/${skewed(200)}?page=${1 + skewed(10)}`,
  () => `/search?q=term${skewed(40_000)}`,
  () => `/blog/post-${skewed(2000)}`,
];

function* visit(time) {
  const user = Math.floor(USERS * random() ** 2);
  let level = -1;
  do {
    if (level >= 0 && level < 3 && random() < ADVANCE[level]) level += 1;
    else level = random() < 0.3 ? 0 : -1;
    const path = level < 0 ? pick(ELSEWHERE)() : FUNNEL[level]();
    const event = random() < 0.9 ? "page_view" : "click";
    yield `${hex(user + 1)}${hex(~user)},${time},${event},${ORIGIN}${path}\n`;
    time += Math.floor(200_000 + 120_000_000 * random() ** 3);
  } while (random() < 0.86);
}

function* csv() {
  let text = "user_id,ts,event_name,url\n";
  for (let row = 0; row < events; ) {
    for (const line of visit(START + Math.floor((SPAN * row) / events))) {
      if (row++ < events) text += line;
    }
    if (text.length > 1 << 16) {
      yield text;
      text = "";
    }
  }
  yield text;
}

await pipeline(csv, process.stdout);
