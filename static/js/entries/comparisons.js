import { bindPlacePickers } from "../comparisons/place-picker.js";

bindPlacePickers();
