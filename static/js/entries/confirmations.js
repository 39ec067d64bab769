import { bindConfirmations } from "../lib/confirmations.js";

bindConfirmations();
