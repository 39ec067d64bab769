{# A QGIS style with one symbol for each of `rules`. Places with few visits are drawn paler. #}
<qgis version="3.34" styleCategories="Symbology">
  <renderer-v2 type="RuleRenderer">
    <rules key="root">
      {% for rule in rules %}
      <rule key="rule{{ forloop.counter0 }}" symbol="{{ forloop.counter0 }}" label="{{ rule.label }}"
        filter="{{ rule.expression }}"/>
      {% endfor %}
    </rules>
    <symbols>
      {% for rule in rules %}
      <symbol name="{{ forloop.counter0 }}" type="{{ symbol_type }}" alpha="1">
        {% if has_thin_column %}
        <data_defined_properties>
          <Option type="Map">
            <Option name="properties" type="Map">
              <Option name="alpha" type="Map">
                <Option name="active" type="bool" value="true"/>
                <Option name="expression" type="QString" value="if(&quot;thin&quot;, 35, 100)"/>
                <Option name="type" type="int" value="3"/>
              </Option>
            </Option>
            <Option name="type" type="QString" value="collection"/>
          </Option>
        </data_defined_properties>
        {% endif %}
        <layer class="Simple{{ symbol_type|capfirst }}" enabled="1">
          <Option type="Map">
            {% if symbol_type == "line" %}
            <Option name="line_color" type="QString" value="{{ rule.color }}"/>
            <Option name="line_width" type="QString" value="0.9"/>
            {% else %}
            <Option name="color" type="QString" value="{{ rule.color }}"/>
            <Option name="outline_color" type="QString" value="#8b9298"/>
            <Option name="outline_width" type="QString" value="0.1"/>
            {% endif %}
          </Option>
        </layer>
      </symbol>
      {% endfor %}
    </symbols>
  </renderer-v2>
</qgis>
