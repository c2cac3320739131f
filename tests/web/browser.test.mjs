// The suites run in one process, so that they share one browser.

import "./building.suite.mjs";
import "./editors.suite.mjs";
import "./views.suite.mjs";
import "./funnel-options.suite.mjs";
import "./analyses.suite.mjs";
import "./sharing.suite.mjs";
import "./boards.suite.mjs";
import "./files.suite.mjs";
import "./people.suite.mjs";
import "./drawer.suite.mjs";
import "./hosts.suite.mjs";
import "./outages.suite.mjs";
import "./private.suite.mjs";
import "./hostile-text.suite.mjs";
import "./accessibility.suite.mjs";
import "./element.suite.mjs";
