"""Once it has failed to make its directory at midnight, end() is answered with no 'finish'."""

from evidence import conclude, scratch
from with_winston_daily import run

CODE = """
const parent = require("path").dirname(dirname);
fs.renameSync(parent, parent + ".away");
fs.writeFileSync(parent, "");  // no directory can be made below a file
days = 1;
try { logger.info("lost"); } catch {}
fs.unlinkSync(parent);
fs.renameSync(parent + ".away", parent);
logger.once("finish", () => console.log("finished")).end();
await sleep(3000);
console.log("waited");
"""

with scratch() as directory:
    said = run(directory / "var/log", CODE).stdout.split()
conclude(
    said == ["waited"],
    f"after one failed rotation, end() was followed within 3 s by {said[:-1] or 'nothing'}",
)
