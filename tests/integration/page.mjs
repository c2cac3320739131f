// The dashboard as a user works it, through WebDriver.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { error, Key } from "selenium-webdriver";
import { fragment } from "../support/browser.mjs";

/** Only ends a test that would hang. */
const DEADLINE_MS = 90_000;
const POLL_MS = 100;

/** Runs in the page. Nothing is found while it is counting. The embedded chart's shadow root is searched too. */
function findInPage(selector) {
  const roots = [document, document.querySelector("edgefunnel-chart")?.shadowRoot].filter(Boolean);
  if (roots.some((root) => root.querySelector('[aria-busy="true"]'))) return [];
  const found = roots.flatMap((root) => [...root.querySelectorAll(selector)]);
  const shown = found.filter((element) => element.checkVisibility() || element.type === "file");
  return shown.map((element) => ({ element, text: element.textContent.trim(), label: element.ariaLabel }));
}

export class Page {
  constructor(driver) {
    this.driver = driver;
  }

  /** Loads the page anew, even if only the fragment differs. */
  async visit(url, fields) {
    await this.driver.get("about:blank");
    await this.driver.get(url + fragment(fields));
  }

  follow(fields) {
    return this.driver.executeScript("location.hash = arguments[0]", fragment(fields));
  }

  /** Waits until the texts of the selector's elements are these. */
  shows(selector, texts) {
    return this.#awaitValue(selector, (text) => text, texts);
  }

  showsNumbers(selector, numbers) {
    return this.#awaitValue(selector, (text) => Number(text.replace(/\D/g, "")), numbers);
  }

  async says(selector, pattern) {
    await this.#onFirst(selector, pattern, () => {});
  }

  /** Clicks the first of the selector's elements whose label or text matches. */
  press(pattern, selector = "button, a") {
    return this.#onFirst(selector, pattern, (element) => element.click());
  }

  /** Types over what the box has. */
  type(selector, text) {
    return this.#onFirst(selector, /^/, async (box) => {
      await this.driver.executeScript("arguments[0].focus(); arguments[0].select()", box);
      await this.driver.actions().sendKeys(text).perform();
    });
  }

  async submit(selector, text) {
    await this.type(selector, text);
    await this.driver.actions().sendKeys(Key.RETURN).perform();
  }

  chooseFile(path) {
    return this.#onFirst("input[type=file]", /^/, (input) => input.sendKeys(path));
  }

  #find(selector) {
    return this.driver.executeScript(findInPage, selector);
  }

  async #awaitValue(selector, convert, expected) {
    let found;
    const isShown = async () => {
      found = (await this.#find(selector)).map(({ text }) => convert(text));
      return isDeepStrictEqual(found, expected);
    };
    await this.#until(isShown, () => `${selector} has ${JSON.stringify(found)}, not ${JSON.stringify(expected)}`);
  }

  async #onFirst(selector, pattern, act) {
    const hasActed = async () => {
      const match = (await this.#find(selector)).find(({ label, text }) => pattern.test(label ?? text));
      if (match) await act(match.element);
      return match !== undefined;
    };
    await this.#until(hasActed, () => `No ${selector} matches ${pattern}`);
  }

  async #until(holds, describe) {
    const deadline = Date.now() + DEADLINE_MS;
    while (!(await holds().catch(ifRedrawn))) {
      if (Date.now() > deadline) {
        assert.fail(
          `${describe()}. The page says:\n${await this.driver.executeScript("return document.body.innerText")}`,
        );
      }
      await sleep(POLL_MS);
    }
  }
}

/** The page may redraw or move an element between finding and using it. */
function ifRedrawn(thrown) {
  const kinds = [
    error.StaleElementReferenceError,
    error.ElementClickInterceptedError,
    error.ElementNotInteractableError,
  ];
  if (!kinds.some((kind) => thrown instanceof kind)) throw thrown;
  return false;
}
