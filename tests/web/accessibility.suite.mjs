import assert from "node:assert/strict";
import { test } from "node:test";
import { button, checkAccessible, follow, SPEC, STEPS, settled, visit } from "./support.mjs";

const spec = {
  ...SPEC,
  steps: STEPS.with(1, { event: STEPS[1], where: "price > 5", label: "Cart" }),
  exclude: [{ event: "search" }],
  breakdown: "device",
  cohort: { or: [{ did: "search", atLeast: 2 }, { did: "view_product" }] },
  trend: { interval: "week" },
};

/** Each has the fields of a link, and what to press then. */
const SCREENS = {
  comparison: [{ spec, compare: { by: "segment", where: "city = 'city_0'" } }],
  "empty step": [{ spec, drill: [{ column: "city", step: 2, value: "Atlantis" }] }],
  trend: [{ spec, view: "trend" }],
  time: [{ spec, view: "time" }, /^Dates/],
  next: [{ spec, view: "next" }],
  sql: [{ spec, view: "sql" }, "Boards"],
  users: [{ spec, people: { step: 4, bucket: { kind: "value", value: "tablet" } } }],
  timeline: [{ spec, people: { step: 4 } }, /^[0-9a-f]{16}$/],
  picker: [{ spec }, /^Breakdown: /],
  share: [{ spec }, "Share"],
};

for (const [colorScheme, width] of [
  ["light", 1280],
  ["dark", 360],
]) {
  test(`axe finds nothing serious on any screen, ${colorScheme} and ${width} pixels wide`, async (t) => {
    const page = await visit(t, { src: "" }, { colorScheme, viewport: { width, height: 800 } });
    await checkAccessible(page, "welcome");
    await follow(page, { src: "nowhere/" });
    await page.getByRole("alert").waitFor();
    await checkAccessible(page, "failure");

    for (const [name, [fields, press]] of Object.entries(SCREENS)) {
      await follow(page, fields);
      await settled(page);
      if (press) await button(page, press).first().click();
      await settled(page);
      await checkAccessible(page, name);
      await page.keyboard.press("Escape");
    }
  });
}

test("a picker at the foot of the window opens upwards, where its list has room", async (t) => {
  const page = await visit(t, { spec: SPEC });
  await settled(page);
  const add = button(page, "Add step");
  const { y, height } = await add.boundingBox();
  await page.setViewportSize({ width: 1280, height: Math.round(y + height + 200) });
  await add.click();
  await page.getByRole("option").first().waitFor();
  assert.ok((await page.locator(":popover-open").boundingBox()).y < y);
});

test("on a phone, a timeline's links are large enough for a finger", async (t) => {
  const page = await visit(t, { spec: SPEC }, { viewport: { width: 390, height: 800 }, hasTouch: true });
  await page.locator(".reached-count button.count").last().click();
  await page.locator("dialog [data-place]").first().click();
  await page.locator(".verdict").waitFor();
  const links = page.locator("dialog .link:visible");
  const heights = await links.evaluateAll((all) => all.map(({ offsetHeight }) => offsetHeight));
  assert.ok(heights.length > 0 && heights.every((height) => height >= 44), String(heights));
});

test("the keyboard alone changes a step and opens its users, and the focus comes back each time", async (t) => {
  const page = await visit(t, { spec: SPEC });
  const focused = () => page.evaluate(() => document.activeElement.getAttribute("title"));
  async function tabTo(title) {
    for (let presses = 0; (await focused()) !== title; presses++) {
      assert.ok(presses < 60, `Tab never reaches ${title}`);
      await page.keyboard.press("Tab");
    }
  }
  await settled(page);
  await tabTo("Event of step 2: add_to_cart");
  await page.keyboard.press("Enter");
  await page.getByRole("option", { name: /^page_view/ }).waitFor();
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await settled(page);
  assert.equal(await focused(), "Event of step 2: page_view");

  await tabTo("Show who reached page_view");
  await page.keyboard.press("Enter");
  await page.getByRole("dialog", { name: "Users who reached page_view" }).waitFor();
  await page.keyboard.press("Escape");
  await page.locator("dialog").waitFor({ state: "detached" });
  assert.equal(await focused(), "Show who reached page_view");
});
