import { startReview } from "../review/page.js";

startReview();
