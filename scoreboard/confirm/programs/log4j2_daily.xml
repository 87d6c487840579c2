<Configuration>
  <Appenders>
    <RollingFile name="file" fileName="${sys:dir}/app.log" filePattern="${sys:dir}/app.%d{yyyy-MM-dd}.log">
      <PatternLayout pattern="%m%n"/>
      <TimeBasedTriggeringPolicy/>
    </RollingFile>
  </Appenders>
  <Loggers>
    <Root level="INFO"><AppenderRef ref="file"/></Root>
  </Loggers>
</Configuration>
