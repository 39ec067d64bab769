import { loadDeferredParts } from "../lib/deferred-parts.js";

loadDeferredParts();
