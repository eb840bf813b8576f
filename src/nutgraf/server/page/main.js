/** @file The entry point: registers the views and starts the router. */

import { loadProfileNames } from "./shell/profiles.js";
import { startRouter } from "./shell/router.js";

/** The title of each view, by its name. The directory of that name holds its `index.js` and `style.css`. */
const VIEW_TITLES = { documents: "Documents", digest: "Digest", profile: "Profile" };

startRouter(VIEW_TITLES, loadProfileNames);
