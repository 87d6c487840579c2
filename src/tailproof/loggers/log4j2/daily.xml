<Configuration>
  <Appenders>
    <RollingFile name="file" fileName="${sys:tailproof.dir}/app.log" filePattern="${sys:tailproof.dir}/app.%d{yyyy-MM-dd}.log">
      <PatternLayout pattern="%m%n"/>
      <TimeBasedTriggeringPolicy/>
      <DefaultRolloverStrategy>
        <Delete basePath="${sys:tailproof.dir}">
          <IfFileName glob="app.????-??-??.log*"/>
          <IfLastModified age="${sys:tailproof.days}d"/>
        </Delete>
      </DefaultRolloverStrategy>
    </RollingFile>
  </Appenders>
  <Loggers>
    <Root level="INFO"><AppenderRef ref="file"/></Root>
  </Loggers>
</Configuration>
