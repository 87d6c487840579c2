"""Where daylight saving skips midnight, Log4j 2 ends that day at 01:00. Only the events' times are set."""

import subprocess

from driven import log4j2
from evidence import conclude, scratch

TIMES = ["2031-09-06T12:00", "2031-09-07T12:00", "2031-09-08T00:30", "2031-09-08T12:00"]

with scratch() as directory:
    java, *words = log4j2(directory, "Log4j2At.java", "log4j2_daily.xml")
    subprocess.run([java, "-Duser.timezone=America/Santiago", *words, *TIMES], check=True)
    files = [path.read_text().split() for path in directory.iterdir()]
mixed = [lines for lines in files if len({line[:10] for line in lines}) > 1]
conclude(bool(mixed), f"these records of two days share a file: {mixed}")
