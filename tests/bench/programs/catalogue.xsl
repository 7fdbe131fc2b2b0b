<!-- SPDX-License-Identifier: GPL-2.0 -->
<!-- Turns a catalogue into a table, sorted by year and title. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:template match="/catalogue">
    <table>
      <xsl:for-each select="book">
        <xsl:sort select="@year" data-type="number"/>
        <xsl:sort select="title"/>
        <tr id="{@id}">
          <td><xsl:value-of select="concat(title, ' (', @year, ')')"/></td>
          <td><xsl:value-of select="substring-before(note, ' ')"/></td>
        </tr>
      </xsl:for-each>
    </table>
  </xsl:template>
</xsl:stylesheet>
