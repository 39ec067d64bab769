import { startPhotosPage } from "../photos/page.js";

startPhotosPage();
