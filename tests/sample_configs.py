"""Configs for each reader. Each is meant to keep six files of 10,000 bytes; the faulty ones lose records."""

import json

ROTATING = {"class": "logging.handlers.RotatingFileHandler", "filename": "logs/app.log"}
ROTATING |= {"maxBytes": 10_000, "backupCount": 5}


def dict_config(*handlers, **more):
    """The loggers `web` and `jobs` take the first and the last handler."""
    named = {f"h{number}": ROTATING | each for number, each in enumerate(handlers)}
    named = {name: {k: v for k, v in each.items() if v is not ...} for name, each in named.items()}
    loggers = {"web": {"handlers": ["h0"]}, "jobs": {"handlers": [f"h{len(handlers) - 1}"]}}
    return json.dumps({"version": 1, "handlers": named, "loggers": loggers, **more})


NO_LIMITS = {"maxBytes": ..., "backupCount": ...}
DICT_CONFIGS = {
    "sound: plain": dict_config({}),
    "sound: two files": dict_config({}, {"filename": "logs/jobs.log", "backupCount": 9}),
    "sound: a size of 0 by reference": dict_config({"maxBytes": "cfg://sizes.log"}, sizes={"log": 0}),
    "sound: our own": dict_config(*[{"class": "tailproof.reference.handlers.RotatingFileHandler"}] * 2),
    "sound: watched": dict_config({"class": "logging.handlers.WatchedFileHandler", **NO_LIMITS}),
    "faulty: a count as text": dict_config({"backupCount": "5"}),
    "faulty: two handlers on one file": dict_config({"backupCount": 2}, {"backupCount": 2}),
    "faulty: a size with a unit": dict_config({"maxBytes": "10KB"}),
    "faulty: each start empties it": dict_config({"class": "logging.FileHandler", "mode": "w", **NO_LIMITS}),
    "faulty: mode w without a size": dict_config({"mode": "w", "maxBytes": 0}),
}


def ini(*arguments, kind="handlers.RotatingFileHandler", more=""):
    handlers = "".join(
        f"[handler_h{number}]\nclass={kind}\nargs={each}\n{more}\n" for number, each in enumerate(arguments)
    )
    return (
        f"[DEFAULT]\nfolder=logs\n[formatters]\nkeys=\n[loggers]\nkeys=root,web,jobs\n{handlers}"
        f"[handlers]\nkeys={','.join(f'h{number}' for number in range(len(arguments)))}\n"
        "[logger_root]\nhandlers=\n[logger_web]\nqualname=web\nhandlers=h0\n"
        f"[logger_jobs]\nqualname=jobs\nhandlers=h{len(arguments) - 1}\n"
    )


INI_CONFIGS = {
    "sound: plain": ini("('logs/app.log', 'a', 10 * 1000, 5)"),
    "sound: defaults": ini("('%(folder)s/app.log', 'a', 10000, 5)"),
    "sound: keywords": ini("('logs/app.log',)", more="kwargs={'maxBytes': 10000, 'backupCount': 5}"),
    "sound: no backups, so no rotation": ini("('logs/app.log', 'a', 0, 0)"),
    "sound: two files": ini("('logs/app.log', 'a', 10000, 5)", "('logs/jobs.log', 'a', 20000, 5)"),
    "faulty: a count as text": ini("('logs/app.log', 'a', 10000, '5')"),
    "faulty: a size as text": ini("('logs/app.log', 'a', '10000', 5)"),
    "faulty: two handlers on one file": ini(*["('logs/app.log', 'a', 10000, 2)"] * 2),
    "faulty: each start empties it": ini("('logs/app.log', 'w')", kind="FileHandler"),
    "faulty: mode w without a size": ini("('logs/app.log', 'w')"),
}

CORE = "ch.qos.logback.core"
WINDOW = f"""<rollingPolicy class="{CORE}.rolling.FixedWindowRollingPolicy">
    <fileNamePattern>logs/app.%i.log</fileNamePattern><minIndex>1</minIndex><maxIndex>5</maxIndex>
  </rollingPolicy>
  <triggeringPolicy class="{CORE}.rolling.SizeBasedTriggeringPolicy">
    <maxFileSize>10000</maxFileSize>
  </triggeringPolicy>"""
SIZE_AND_TIME = f"""<rollingPolicy class="{CORE}.rolling.SizeAndTimeBasedRollingPolicy">
    <fileNamePattern>logs/app.%d.%i.log</fileNamePattern>
    <maxFileSize>10KB</maxFileSize><maxHistory>30</maxHistory><totalSizeCap>0</totalSizeCap>
  </rollingPolicy>"""
ASYNC = """<appender name="queue" class="ch.qos.logback.classic.AsyncAppender">
  <appender-ref ref="file"/>{}</appender>"""


def rolling(policy=WINDOW, name="file", more=""):
    return f"""<appender name="{name}" class="{CORE}.rolling.RollingFileAppender">
  <file>logs/app.log</file>{more}{policy}<encoder><pattern>%msg%n</pattern></encoder></appender>"""


def logback(body, web="file", jobs="file"):
    loggers = (
        f'<logger name="{n}"><appender-ref ref="{to}"/></logger>' for n, to in (("web", web), ("jobs", jobs))
    )
    return f"<configuration>{body}{''.join(loggers)}</configuration>"


PROPERTIES = '<property name="size" value="10KB"/><property name="zip" value=".gz"/>'
WITH_PROPERTIES = WINDOW.replace("10000", "${size}").replace("%i.log", "%i.${ext:-log}${zip}")
LEVEL = '<filter class="ch.qos.logback.classic.filter.ThresholdFilter"><level>WARN</level></filter>'
LOGBACK_CONFIGS = {
    "sound: a window": logback(rolling()),
    "sound: properties, defaults and a filter": logback(PROPERTIES + rolling(WITH_PROPERTIES, more=LEVEL)),
    "sound: a total of 0": logback(rolling(SIZE_AND_TIME)),
    "sound: included": logback('<property name="d" value="."/><include file="${d}/included.xml"/>'),
    "sound: behind a queue": logback(rolling() + ASYNC.format(""), "queue", "queue"),
    "faulty: each start empties it": logback(
        f'<appender name="file" class="{CORE}.FileAppender"><file>logs/app.log</file><append>false</append>'
        "<encoder><pattern>%msg%n</pattern></encoder></appender>"
    ),
    "faulty: two appenders on one file": logback(rolling() + rolling(name="second"), jobs="second"),
    "faulty: a window upside down": logback(rolling(WINDOW.replace("<minIndex>1", "<minIndex>7"))),
    "faulty: no index": logback(rolling(WINDOW.replace(".%i", ".old"))),
    "faulty: a total below one file": logback(rolling(SIZE_AND_TIME.replace("Cap>0", "Cap>1KB"))),
}
INCLUDED = f"<included>{rolling()}</included>"


def rolling_file(pattern="app.%i.log", strategy='<DefaultRolloverStrategy max="5"/>', name="file", more=""):
    return f"""<RollingFile name="{name}" fileName="logs/app.log" filePattern="logs/{pattern}" {more}>
  <PatternLayout pattern="%m%n"/><SizeBasedTriggeringPolicy size="10 KB"/>{strategy}</RollingFile>"""


def log4j2(appenders, jobs="file"):
    loggers = (
        f'<Logger name="{n}"><AppenderRef ref="{to}"/></Logger>'
        for n, to in (("web", "file"), ("jobs", jobs))
    )
    return f"""<Configuration><Properties><Property name="ext">log</Property></Properties>
  <Appenders>{appenders}</Appenders>
  <Loggers>{"".join(loggers)}<Root level="info"/></Loggers></Configuration>"""


STRICT = """<Configuration strict="true"><Appenders>
  <Appender type="RollingFile" name="file" fileName="logs/app.log" filePattern="logs/app.%i.log">
    <Layout type="PatternLayout" pattern="%m%n"/><Filter type="ThresholdFilter" level="WARN"/>
    <Policy type="SizeBasedTriggeringPolicy" size="10KB"/>
  </Appender></Appenders>
  <Loggers><Root level="info"><AppenderRef ref="file"/></Root></Loggers></Configuration>"""
PACKING = '<DefaultRolloverStrategy max="5" tempCompressedFilePattern="logs/packing.%i"/>'
DELETING = """<DefaultRolloverStrategy max="{}">
<Delete basePath="logs"><IfFileName glob="app.*.log"/>{}</Delete>
  </DefaultRolloverStrategy>"""
LOG4J2_CONFIGS = {
    "sound: a window": log4j2(rolling_file()),
    "sound: a property before .gz": log4j2(rolling_file("app.%i.${ext}.gz", PACKING)),
    "sound: strict": STRICT,
    "sound: no limit": log4j2(rolling_file(strategy='<DefaultRolloverStrategy fileIndex="nomax"/>')),
    "sound: a plain file": log4j2('<File name="file" fileName="logs/app.log"><PatternLayout/></File>'),
    "faulty: no index": log4j2(rolling_file("app-old.log")),
    "faulty: a date for an index": log4j2(rolling_file("app-%d{yyyy-MM-dd}.log")),
    "faulty: each start empties it": log4j2(rolling_file(more='append="false"')),
    "faulty: it deletes every backup": log4j2(rolling_file(strategy=DELETING.format(5, ""))),
    "faulty: two a day, kept for a month": log4j2(
        rolling_file("app.%d{yyyy-MM-dd}.%i.log", DELETING.format(2, '<IfLastModified age="30d"/>'))
    ),
}
