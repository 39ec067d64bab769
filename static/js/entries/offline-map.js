import { startOfflineMap } from "../offline-map/page.js";

startOfflineMap();
