import { preventDoubleSubmits } from "../lib/single-submit.js";

preventDoubleSubmits();
